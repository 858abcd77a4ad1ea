# Prometheus alert rules, for workers that are scraped as in prometheus.yaml. docs/operations.md has
# the remedies.
groups:
  - name: blockmove
    rules:
      # Service discovery may drop a dead worker, which leaves no `up` series at all. The delay
      # keeps a deliberate restart from firing the alert.
      - alert: BlockmoveDown
        expr: up{job="blockmove"} == 0 or absent(up{job="blockmove"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with $labels.instance }}{{ . }} is down{{ else }}No worker is scraped as the job blockmove{{ end }}.

      # Ordinary deployments do not restart a worker four times in an hour. The alert ends 20
      # minutes after the last restart.
      - alert: BlockmoveRestarting
        expr: >-
          changes(process_start_time_seconds{job="blockmove"}[1h]) > 3
          and changes(process_start_time_seconds{job="blockmove"}[20m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps restarting: is its memory limit under most_memory_mib?"

      - alert: BlockmoveSearchThreadsSaturated
        expr: rate(blockmove_busy_seconds_total[5m]) / blockmove_workers > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is busy over 90% of the time: add cores or workers."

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

      # A renewal is usually due with a third of the lifetime left, so at a fifth it is overdue.
      # That is 32 hours of a 160-hour certificate. No certificate alerts with over 14 days left.
      - alert: BlockmoveCertificateExpiring
        expr: >-
          blockmove_tls_certificate_expiry_timestamp_seconds - time()
          < clamp_max(blockmove_tls_certificate_lifetime_seconds / 5, 14 * 24 * 3600)
        labels:
          severity: warning
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires soon: renew it, and send SIGHUP."

      # A reload can fail because it came after the certificate was written, but before its key was.
      # The delay leaves time for the next one.
      - alert: BlockmoveReloadFailed
        expr: blockmove_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} still has its old certificates and tokens: its log has the cause."

      - alert: BlockmoveHandshakesFailing
        expr: rate(blockmove_tls_handshake_failures_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "TLS handshakes with {{ $labels.instance }} keep failing: its log has the cause."
