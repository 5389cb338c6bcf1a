apiVersion: 1

datasources:
  - name: Prometheus
    uid: longplay-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    isDefault: true
    jsonData:
      timeInterval: 10s  # The scrape interval, from which Grafana makes $__rate_interval.
