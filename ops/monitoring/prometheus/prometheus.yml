global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  # One `longplay serve` covers its whole broker. Scraping two on one broker would double every sum.
  - job_name: longplay
    static_configs:
      - targets: ["127.0.0.1:4317"]
    # If it is on another machine or has a LONGPLAY_SERVE_TOKEN, put its token in a file called `token`
    # in this folder, and add:
    # authorization:
    #   credentials_file: token
