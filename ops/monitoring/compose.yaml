# NATS, Prometheus and Grafana for a `longplay serve` on this machine. Each listens on loopback only.
# The passwords come from the file .env, which `longplay monitoring` writes.
name: longplay

services:
  nats:
    image: nats:2.11-alpine
    command: ["--config", "/etc/nats/longplay.conf"]
    environment:
      # NATS parses a variable's value as configuration, so it carries its own quotes.
      NATS_PASSWORD: '"${NATS_PASSWORD:?Set it in .env}"'
    ports:
      - "127.0.0.1:4222:4222"
    volumes:
      - ./nats.conf:/etc/nats/longplay.conf:ro
      - nats:/data
    restart: unless-stopped

  # A container on a network of its own cannot reach the host's loopback, where `longplay serve` listens.
  # So these two share the host's network, and their own settings keep them on loopback.
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.5
    network_mode: host
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SERVER_HTTP_PORT: "3000"
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/runs.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      - prometheus
    restart: unless-stopped

volumes:
  nats:
  prometheus:
  grafana:
