"""The alert rules; and of the container files, what can be checked with no container engine."""

import re

import yaml

from blockmove import Client
from harness import ROOT, STANDARD, run, self_signed, tool


def most_memory_mib(worker):
    return int(re.search(r"most_memory_mib\W+(\d+)", worker.log.read_text())[1])


def test_the_manifest_is_valid_and_its_flags_start_a_worker_that_fits_its_limit(start_worker):
    run(tool("kubernetes-validate"), "--strict", "deploy/kubernetes.yaml")
    deployment, service = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    flags = dict(arg.split("=") for arg in container["args"][1:])
    sleep = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > sleep + int(flags["--drain-timeout"][:-1])
    assert service["spec"]["clusterIP"] == "None"
    port = container["readinessProbe"]["grpc"]["port"]
    assert f"BLOCKMOVE_LISTEN=0.0.0.0:{port}" in (ROOT / "deploy/Dockerfile").read_text()

    del flags["--metrics-listen"]
    memory, token = container["env"]
    assert memory["valueFrom"] == {"resourceFieldRef": {"resource": "limits.memory"}}
    limit_mib = int(container["resources"]["limits"]["memory"].removesuffix("Mi"))
    env = {memory["name"]: str(limit_mib << 20), token["name"]: "word"}
    worker = start_worker(*map("=".join, flags.items()), env=env)
    with Client(worker.address, token="word") as client:
        assert next(client.solve([STANDARD])).move_count == 7
    assert limit_mib / 2 <= most_memory_mib(worker) <= limit_mib
    # It takes every request that the contract allows.
    assert re.search(rf"max_message_bytes\W+{32 << 20}\b", worker.log.read_text())
    manual = (ROOT / "docs/operations.md").read_text()
    assert f"{most_memory_mib(start_worker('--workers=2')):,} MiB" in manual


def test_the_dockerfile_copies_files_that_exist_and_drops_root():
    lines = [line.split() for line in (ROOT / "deploy/Dockerfile").read_text().splitlines() if line]
    copied = [
        name
        for line in lines
        if line[0] == "COPY" and "--from" not in line[1]
        for name in line[1:-1]
    ]
    assert {"Cargo.lock", "build.rs", "proto", "src", "clients/python"} <= set(copied)
    assert all((ROOT / name).exists() for name in copied)
    assert [line[1] for line in lines if line[0] == "USER"] == ["65532:65532"]


def test_every_alert_is_tested_and_reads_series_that_a_worker_has(start_worker, tmp_path):
    run(tool("promtool"), "check", "config", "deploy/prometheus.yaml")
    run(tool("promtool"), "test", "rules", "deploy/alerts_test.yaml")
    cert, key = self_signed(tmp_path)
    metrics = start_worker("--tls-cert", cert, "--tls-key", key).metrics()
    assert run(tool("promtool"), "check", "metrics", input=metrics) == ""
    (group,) = yaml.safe_load((ROOT / "deploy/alerts.yaml").read_text())["groups"]
    (scraped,) = yaml.safe_load((ROOT / "deploy/prometheus.yaml").read_text())["scrape_configs"]
    for rule in group["rules"]:
        assert set(re.findall(r'job="(.*?)"', rule["expr"])) <= {scraped["job_name"]}
        assert f"alertname: {rule['alert']}" in (ROOT / "deploy/alerts_test.yaml").read_text()
        for name in re.findall(r"\b(?:blockmove|process)_\w+", rule["expr"]):
            assert re.search(rf"(?m)^{name}[ {{]", metrics), name
        for label, values in re.findall(r'(\w+)=~"(.*?)"', rule["expr"]):
            assert all(f'{label}="{value}"' in metrics for value in values.split("|"))
