# promtool test rules deploy/alerts_test.yaml
#
# Each test has a worker that should raise the alert, and one that should not.
rule_files: [alerts.yaml]
tests:
  - name: every worker dies, and a short restart or another program raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="blockmove",instance="a"}', values: 1x9 0x30 }
      - { series: 'up{job="blockmove",instance="b"}', values: 1 1 0 0 1x5 0x30 }
      - { series: 'up{job="other",instance="c"}', values: 0x40 }
    alert_rule_test:
      - { alertname: BlockmoveDown, eval_time: 3m }
      - { alertname: BlockmoveDown, eval_time: 9m }
      - alertname: BlockmoveDown
        eval_time: 12m
        exp_alerts:
          - &a_is_down
            exp_labels: { job: blockmove, instance: a, severity: critical }
            exp_annotations: { summary: a is down. }
          - exp_labels: { job: blockmove, instance: b, severity: critical }
            exp_annotations: { summary: b is down. }

  - name: service discovery drops one worker, and then the last
    interval: 1m
    input_series:
      - { series: 'up{job="blockmove",instance="a"}', values: 1x4 stale }
      - { series: 'up{job="blockmove",instance="b"}', values: 1x19 stale }
      - { series: 'up{job="other",instance="c"}', values: 1x40 }
    alert_rule_test:
      - { alertname: BlockmoveDown, eval_time: 19m }
      - alertname: BlockmoveDown
        eval_time: 22m
        exp_alerts:
          - exp_labels: { job: blockmove, severity: critical }
            exp_annotations: { summary: No worker is scraped as the job blockmove. }

  - name: a crash loop, which is up for one minute in six until it is mended after 42
    interval: 1m
    input_series:
      - series: up{job="blockmove",instance="a"}
        values: 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1 0x4 1x30
      - series: process_start_time_seconds{job="blockmove",instance="a"}
        values: >-
          0 stale _x4 360 stale _x4 720 stale _x4 1080 stale _x4 1440 stale _x4 1800 stale _x4 2160 stale _x4 2520x30
    alert_rule_test:
      - { alertname: BlockmoveDown, eval_time: 29m, exp_alerts: [*a_is_down] }
      - alertname: BlockmoveRestarting
        eval_time: 29m
        exp_alerts:
          - exp_labels: { job: blockmove, instance: a, severity: warning }
            exp_annotations:
              summary: "a keeps restarting: is its memory limit under most_memory_mib?"
      - { alertname: BlockmoveDown, eval_time: 42m }
      - { alertname: BlockmoveRestarting, eval_time: 63m }
    promql_expr_test:
      # It fires in all 18 of these minutes, whether the worker is up or down.
      - expr: sum(count_over_time(ALERTS{alertname="BlockmoveRestarting",alertstate="firing"}[17m30s]))
        eval_time: 41m
        exp_samples: [{ value: 18 }]

  - name: three deliberate restarts raise no alert at any time, nor does another program's crash loop
    interval: 1m
    input_series:
      - { series: 'up{job="blockmove",instance="a"}', values: 1x4 0 1x4 0 1x4 0 1x22 }
      - series: process_start_time_seconds{job="blockmove",instance="a"}
        values: 0x4 stale 360x4 stale 720x4 stale 1080x22
      - { series: 'process_start_time_seconds{job="other",instance="b"}', values: 0+60x40 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: [] }

  - interval: 1m
    input_series:
      # As on text rows, where most of the time goes to decoding.
      - { series: 'blockmove_search_seconds_sum{instance="a"}', values: 0+12x40 }
      - { series: 'blockmove_busy_seconds_total{instance="a"}', values: 0+115x40 }
      - { series: 'blockmove_workers{instance="a"}', values: 2x40 }
      - { series: 'blockmove_busy_seconds_total{instance="b"}', values: 0+115x40 }
      - { series: 'blockmove_workers{instance="b"}', values: 4x40 }
    alert_rule_test:
      - { alertname: BlockmoveSearchThreadsSaturated, eval_time: 10m }
      - alertname: BlockmoveSearchThreadsSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: "a is busy over 90% of the time: add cores or workers."

  - interval: 1m
    input_series:
      - { series: 'blockmove_memory_wait_seconds_sum{instance="a",stage="requests"}', values: 0+60x40 }
      - { series: 'blockmove_memory_waiting_streams{instance="a",stage="requests"}', values: 1x40 }
      # One wait that has not ended.
      - { series: 'blockmove_memory_wait_seconds_sum{instance="a",stage="answers"}', values: 0x40 }
      - { series: 'blockmove_memory_waiting_streams{instance="a",stage="answers"}', values: 1x40 }
      # Waits that fall between scrapes.
      - { series: 'blockmove_memory_wait_seconds_sum{instance="a",stage="search"}', values: 0+40x40 }
      - { series: 'blockmove_memory_wait_seconds_sum{instance="b",stage="requests"}', values: 0+5x40 }
    alert_rule_test:
      - alertname: BlockmoveWaitingForMemory
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, stage: requests, severity: warning }
            exp_annotations: { summary: Streams on a wait for memory in the stage requests. }
          - exp_labels: { instance: a, stage: answers, severity: warning }
            exp_annotations: { summary: Streams on a wait for memory in the stage answers. }
          - exp_labels: { instance: a, stage: search, severity: warning }
            exp_annotations: { summary: Streams on a wait for memory in the stage search. }

  - interval: 1m
    input_series:
      - { series: 'blockmove_refusals_total{instance="a",limit="streams"}', values: 0+1x40 }
      - { series: 'blockmove_refusals_total{instance="b",limit="streams"}', values: 0x26 500x13 }
      - { series: 'blockmove_refusals_total{instance="b",limit="board"}', values: 0+9x40 }
    alert_rule_test:
      - alertname: BlockmoveRefusingCalls
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, limit: streams, severity: warning }
            exp_annotations: { summary: a keeps refusing calls at its limit on streams. }

  # The tests' clock starts at 0, so each expiry is also the time that is left.
  - interval: 1m
    input_series:
      # Of 160 hours, 48 are left just before a late renewal, and 30 after a failed one.
      - { series: 'blockmove_tls_certificate_lifetime_seconds{instance="short"}', values: 576000 }
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="short"}', values: 172800 }
      - { series: 'blockmove_tls_certificate_lifetime_seconds{instance="a"}', values: 576000 }
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="a"}', values: 108000 }
      # Of 90 days, 29 are left, and 13.
      - { series: 'blockmove_tls_certificate_lifetime_seconds{instance="usual"}', values: 7776000 }
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="usual"}', values: 2505600 }
      - { series: 'blockmove_tls_certificate_lifetime_seconds{instance="b"}', values: 7776000 }
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="b"}', values: 1123200 }
      # Of ten years, one is left.
      - { series: 'blockmove_tls_certificate_lifetime_seconds{instance="long"}', values: 315360000 }
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="long"}', values: 31536000 }
    alert_rule_test:
      - alertname: BlockmoveCertificateExpiring
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: "The certificate of a expires soon: renew it, and send SIGHUP." }
          - exp_labels: { instance: b, severity: warning }
            exp_annotations: { summary: "The certificate of b expires soon: renew it, and send SIGHUP." }

  - interval: 1m
    input_series:
      - { series: 'blockmove_last_reload_successful{instance="a"}', values: 1x9 0x9 1x20 }
      - { series: 'blockmove_last_reload_successful{instance="b"}', values: 1x14 0 1x20 }
    alert_rule_test:
      - alertname: BlockmoveReloadFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: "a still has its old certificates and tokens: its log has the cause."
      - { alertname: BlockmoveReloadFailed, eval_time: 20m }

  - interval: 1m
    input_series:
      - { series: 'blockmove_tls_handshake_failures_total{instance="a"}', values: 0+30x40 }
      - { series: 'blockmove_tls_handshake_failures_total{instance="b"}', values: 0+1x40 }
    alert_rule_test:
      - alertname: BlockmoveHandshakesFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: "TLS handshakes with a keep failing: its log has the cause."
