"""A real Dask cluster and a real S3 server, both on loopback."""

import os
import shutil
from pathlib import Path

import pytest
import writers
from conftest import FIXTURES, cli, save
from stories import loop


def test_a_cluster_gives_the_local_result():
    distributed = pytest.importorskip("distributed")
    shutil.copytree(FIXTURES, "logs")
    story = loop(result=os.urandom(90_000).hex())
    save(b"".join(writers.openclaw(story, session=f"many-{n}") for n in range(9)), "logs/read-in-pieces")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        os.chdir("logs")  # which the workers do not follow
        ran = cli("audit", ".", "--no-cache", "-f", "json", "--cluster", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 1
    assert (ran.code, ran.json) == (1, cli("audit", ".", "--no-cache", "-f", "json").json)


def test_an_object_store_gives_the_local_result(monkeypatch):
    boto3, moto, _ = map(pytest.importorskip, ("boto3", "moto.server", "s3fs"))
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        s3 = boto3.client("s3")
        s3.create_bucket(Bucket="logs")
        for path in FIXTURES.iterdir():
            s3.upload_file(str(path), "logs", f"march/{path.name}")
        remote = cli("audit", "s3://logs/march", "-f", "json")
        assert "8 unchanged" in cli("audit", "s3://logs/march").words
        s3.put_object(Bucket="logs", Key="march/exec-loop.jsonl", Body=Path(FIXTURES, "healthy.jsonl").read_bytes())
        assert "121 times" not in cli("audit", "s3://logs/march").words
        assert cli("audit", "s3://logs/april").code == 2
    finally:
        server.stop()
    assert remote.out.replace("s3://logs/march", str(FIXTURES)) == cli("audit", FIXTURES, "-f", "json").out
