# promtool test rules alerts.test.yml. Each alert is seen to fire, and to stay quiet in the nearest good case.
rule_files:
  - alerts.yml
evaluation_interval: 30s

tests:
  - name: serve is down for a minute, and later for good
    interval: 30s
    input_series:
      - { series: 'up{job="longplay"}', values: 1 1 0 0 1x6 0x20 }
    alert_rule_test:
      - { alertname: LongplayServeDown, eval_time: 90s }
      - alertname: LongplayServeDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: longplay, severity: critical }
            exp_annotations: { summary: "`longplay serve` does not answer, so no other alert can fire." }

  - name: a broker that is down is one alert, and stale metrics are another
    interval: 1m
    input_series:
      - { series: longplay_broker_up, values: 1 0x9 1x20 }
      - { series: longplay_follower_up, values: 1 0x30 }
    alert_rule_test:
      - { alertname: LongplayBrokerDown, eval_time: 1m }
      - alertname: LongplayBrokerDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: The broker does not answer. }
      - { alertname: LongplayMetricsStale, eval_time: 9m }
      - { alertname: LongplayMetricsStale, eval_time: 13m }
      - alertname: LongplayMetricsStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The metrics are catching up or have failed. See what `longplay serve` prints.

  - name: lag counts if it is large and grows while a run plays
    interval: 1m
    input_series:
      - { series: 'longplay_consumer_lag_events{consumer="tables"}', values: 0+5000x40 }
      - { series: 'longplay_consumer_lag_events{consumer="metrics"}', values: 900000-5000x40 }
      - { series: 'longplay_runs{state="running"}', values: 2x20 stale }
    alert_rule_test:
      - { alertname: LongplayConsumerLagging, eval_time: 6m }
      - alertname: LongplayConsumerLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: { consumer: tables, severity: warning }
            exp_annotations: { summary: The tables are falling further behind the log. }
      - { alertname: LongplayConsumerLagging, eval_time: 30m }

  - name: the store fills, and a host drops events
    interval: 1m
    input_series:
      - { series: longplay_store_used_bytes, values: 60x4 72x30 }
      - { series: longplay_store_limit_bytes, values: 100x35 }
      - { series: 'longplay_dropped_events_total{game="toy"}', values: 0x4 90x30 }
    alert_rule_test:
      - { alertname: LongplayStoreFilling, eval_time: 4m }
      - alertname: LongplayStoreFilling
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: The store is 72% full. Free space with `longplay archive RUN`. }
      - alertname: LongplayEventsDropped
        eval_time: 8m
        exp_alerts:
          - exp_labels: { game: toy, severity: warning }
            exp_annotations: { summary: A host of toy dropped feed events during an outage. }
      - { alertname: LongplayEventsDropped, eval_time: 30m }

  - name: a run that has just failed counts, unlike an old failure or a good ending
    interval: 1m
    input_series:
      - { series: 'longplay_run_info{run="new", state="running"}', values: 1x4 stale }
      - { series: 'longplay_run_info{run="new", state="interrupted", ending="killed"}', values: _x5 1x30 }
      - { series: 'longplay_run_info{run="old", state="infrastructure", ending="watchdog"}', values: 1x35 }
      - { series: 'longplay_run_info{run="good", state="running"}', values: 1x4 stale }
      - { series: 'longplay_run_info{run="good", state="completed", ending="game_over"}', values: _x5 1x30 }
    alert_rule_test:
      - { alertname: LongplayRunFailed, eval_time: 3m }
      - alertname: LongplayRunFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: { run: new, state: interrupted, ending: killed, severity: critical }
            exp_annotations: { summary: Run new ended with killed. `longplay score new` says whether it can go on. }
      - { alertname: LongplayRunFailed, eval_time: 25m }

  - name: a run that seems interrupted for a moment has not failed
    interval: 20s
    input_series:
      - { series: 'longplay_run_info{run="back", state="running"}', values: 1x8 stale 1x9 }
      - { series: 'longplay_run_info{run="back", state="interrupted", ending="killed"}', values: _x9 1 stale }
    alert_rule_test:
      - { alertname: LongplayRunFailed, eval_time: 3m }
      - { alertname: LongplayRunFailed, eval_time: 4m }

  - name: only a live run's reader can be silent
    interval: 10s
    input_series:
      - { series: 'longplay_run_samples_total{run="live", status="ok"}', values: 0+100x18 1800x40 }
      - { series: 'longplay_run_samples_total{run="over", status="ok"}', values: 500x60 }
      - { series: 'longplay_run_info{run="live", state="running"}', values: 1x60 }
      - { series: 'longplay_run_info{run="over", state="completed"}', values: 1x60 }
    alert_rule_test:
      - { alertname: LongplayReaderSilent, eval_time: 4m }
      - alertname: LongplayReaderSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: { run: live, status: ok, severity: warning }
            exp_annotations: { summary: Run live has had no valid sample for two minutes. }

  - name: a trip or an outage counts once it lasts
    interval: 30s
    input_series:
      - { series: 'longplay_run_watchdog_tripped{run="a", rule="bad_frame", action="hold"}', values: 1 stale _x6 1x20 }
      - { series: 'longplay_run_outage{run="a"}', values: 1x5 0x3 1x20 }
    alert_rule_test:
      - { alertname: LongplayWatchdogTripped, eval_time: 2m }
      - alertname: LongplayWatchdogTripped
        eval_time: 8m
        exp_alerts:
          - exp_labels: { run: a, rule: bad_frame, action: hold, severity: warning }
            exp_annotations: { summary: The watchdog bad_frame of run a has not cleared (hold). }
      - { alertname: LongplayProviderOutage, eval_time: 8m }
      - alertname: LongplayProviderOutage
        eval_time: 12m
        exp_alerts:
          - exp_labels: { run: a, severity: warning }
            exp_annotations: { summary: Run a is waiting for its model's provider. }
