apiVersion: 1

providers:
  - name: longplay
    folder: Longplay
    type: file
    options:
      path: /etc/grafana/dashboards
