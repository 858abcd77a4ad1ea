# The scrape configuration that alerts.yaml assumes. List each worker's --metrics-listen below.
#
#   prometheus --config.file=deploy/prometheus.yaml --web.listen-address=127.0.0.1:9095
global:
  # The rules need a sample at least once a minute.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # The rules find the workers by this name.
  - job_name: blockmove
    # One target for each worker, never a balancer in front of them.
    static_configs:
      - targets: [127.0.0.1:9090]
