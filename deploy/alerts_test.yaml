# promtool test rules deploy/alerts_test.yaml
#
# Each test has a worker that should raise the alert, and one that should not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'blockmove_search_seconds_sum{instance="a"}', values: 0+115x40 }
      - { series: 'blockmove_workers{instance="a"}', values: 2x40 }
      - { series: 'blockmove_search_seconds_sum{instance="b"}', values: 0+115x40 }
      - { series: 'blockmove_workers{instance="b"}', values: 4x40 }
    alert_rule_test:
      - { alertname: BlockmoveSearchThreadsSaturated, eval_time: 10m }
      - alertname: BlockmoveSearchThreadsSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: "a is searching over 90% of the time: add cores or workers."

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

  - interval: 1m
    input_series:
      - { series: 'process_start_time_seconds{instance="a"}', values: 0+60x40 }
      - { series: 'blockmove_build_info{instance="a",version="1"}', values: 1x40 }
      - { series: 'process_start_time_seconds{instance="b"}', values: 0x20 1260x19 }
      - { series: 'blockmove_build_info{instance="b",version="1"}', values: 1x40 }
      - { series: 'process_start_time_seconds{instance="another program"}', values: 0+60x40 }
    alert_rule_test:
      - alertname: BlockmoveRestarting
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations:
              summary: "a keeps restarting: is its memory limit under most_memory_mib?"

  # The tests' clock starts at 0, so these expire after 6 days and after 8.
  - interval: 1m
    input_series:
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="a"}', values: 518400x40 }
      - { series: 'blockmove_tls_certificate_expiry_timestamp_seconds{instance="b"}', values: 691200x40 }
    alert_rule_test:
      - alertname: BlockmoveCertificateExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: "The certificate of a has under a week left: renew it, and send SIGHUP."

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
