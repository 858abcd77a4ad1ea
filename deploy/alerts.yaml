# Prometheus alert rules. docs/operations.md has the remedies.
groups:
  - name: blockmove
    rules:
      - alert: BlockmoveSearchThreadsSaturated
        expr: rate(blockmove_search_seconds_sum[5m]) / blockmove_workers > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is searching over 90% of the time: add cores or workers."

      # The histogram counts a wait only once it ends, so the gauge covers long ones.
      - alert: BlockmoveWaitingForMemory
        expr: >-
          rate(blockmove_memory_wait_seconds_sum[5m]) > 0.5
          or avg_over_time(blockmove_memory_waiting_streams[5m]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Streams on {{ $labels.instance }} wait for memory in the stage {{ $labels.stage }}."

      - alert: BlockmoveRefusingCalls
        expr: rate(blockmove_refusals_total{limit=~"streams|connections|stall_timeout"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps refusing calls at its limit on {{ $labels.limit }}."

      - alert: BlockmoveRestarting
        expr: changes(process_start_time_seconds[30m]) > 2 and on (job, instance) blockmove_build_info
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} keeps restarting: is its memory limit under most_memory_mib?"

      - alert: BlockmoveCertificateExpiring
        expr: blockmove_tls_certificate_expiry_timestamp_seconds - time() < 7 * 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under a week left: renew it, and send SIGHUP."

      - alert: BlockmoveHandshakesFailing
        expr: rate(blockmove_tls_handshake_failures_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "TLS handshakes with {{ $labels.instance }} keep failing: its log has the cause."
