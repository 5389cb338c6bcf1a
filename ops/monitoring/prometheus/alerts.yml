groups:
  - name: longplay-log
    rules:
      - alert: LongplayServeDown
        expr: up{job="longplay"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "`longplay serve` does not answer, so no other alert can fire."

      - alert: LongplayBrokerDown
        expr: longplay_broker_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The broker does not answer.

      - alert: LongplayMetricsStale
        expr: longplay_follower_up == 0 and longplay_broker_up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The metrics are catching up or have failed. See what `longplay serve` prints.

      # The tables follow the log only while a run plays, so their lag matters only then.
      - alert: LongplayConsumerLagging
        expr: >-
          longplay_consumer_lag_events > 10000 and deriv(longplay_consumer_lag_events[5m]) > 0
          and on (instance) longplay_runs{state="running"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.consumer }} are falling further behind the log.

      - alert: LongplayStoreFilling
        expr: longplay_store_used_bytes / longplay_store_limit_bytes > 0.7
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The store is {{ $value | humanizePercentage }} full. Free space with `longplay archive RUN`.

      - alert: LongplayEventsDropped
        expr: increase(longplay_dropped_events_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A host of {{ $labels.game }} dropped feed events during an outage.

  - name: longplay-runs
    rules:
      - alert: LongplayRunFailed
        expr: >-
          longplay_run_info{state=~"infrastructure|interrupted"}
          and on (instance, run) last_over_time(longplay_run_info{state="running"}[15m])
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: Run {{ $labels.run }} ended with {{ $labels.ending }}. `longplay score {{ $labels.run }}` says whether it can go on.

      # By rate and not by age: the age is unknown if the reader fell silent before `longplay serve` began.
      - alert: LongplayReaderSilent
        expr: >-
          rate(longplay_run_samples_total{status="ok"}[1m]) == 0
          and on (instance, run) longplay_run_info{state="running"}
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Run {{ $labels.run }} has had no valid sample for two minutes.

      - alert: LongplayWatchdogTripped
        expr: longplay_run_watchdog_tripped == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The watchdog {{ $labels.rule }} of run {{ $labels.run }} has not cleared ({{ $labels.action }}).

      - alert: LongplayProviderOutage
        expr: longplay_run_outage == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Run {{ $labels.run }} is waiting for its model's provider.
