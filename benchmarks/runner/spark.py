"""Starts Spark on loopback, tuned for these workloads."""

import hashlib
import os
import signal
from pathlib import Path

from .prepare import CACHE, PEERS, ROOT, conda_prefix
from .processes import call, process_tree, read_proc

LOOPBACK = "127.0.0.1"
JVM_OPTIONS = "-XX:+UseParallelGC -XX:+UseTransparentHugePages"
SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.master.rest.enabled": "false",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.referenceTracking": "false",
    "spark.shuffle.file.buffer": "256k",
    "spark.shuffle.compress": "false",
    "spark.hadoop.fs.local.block.size": str(256 << 20),
}
LOG4J = """\
rootLogger.level = error
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
"""


def partitions(workload: str) -> int:
    """Map-side combining wants few, large partitions; plain shuffles want small tables on the reduce side."""
    return 32 if workload in ("sort", "group", "join") else 2


def compile_peer(installation: Path) -> Path:
    source = PEERS / "SparkPeer.scala"
    jar = CACHE / f"peer-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}.jar"
    if not jar.exists():
        call(ROOT / "tools/install-packages", "peers")
        partial = jar.with_name(f"partial-{os.getpid()}.jar")
        call(
            "java",
            "-cp",
            installation / "jars/*",
            "scala.tools.nsc.Main",
            "-usejavacp",
            "-d",
            partial,
            source,
        )
        partial.rename(jar)
    return jar


def memory_settings(role: str, heap: str) -> dict[str, str]:
    return {f"spark.{role}.memory": heap, f"spark.{role}.extraJavaOptions": f"{JVM_OPTIONS} -Xms{heap}"}


def submit_command(workers: int, scratch: Path) -> tuple[list[object], dict[str, object]]:
    """The command that SparkPeer's arguments follow, and its environment."""
    installation = conda_prefix() / "lib/python3.12/site-packages/pyspark"
    if workers:
        heap_mb = 12288 // workers
        master = f"local-cluster[{workers},1,{heap_mb}]"
        settings = SETTINGS | memory_settings("driver", "1g") | memory_settings("executor", f"{heap_mb}m")
    else:
        master = "local[2]"
        settings = SETTINGS | memory_settings("driver", "8g")

    # Workers write under SPARK_HOME, so give them a disposable one.
    home = scratch / "spark"
    (home / "conf").mkdir(parents=True)
    (home / "conf/log4j2.properties").write_text(LOG4J)
    for name in "bin", "jars":
        (home / name).symlink_to(installation / name)

    command: list[object] = [home / "bin/spark-submit", "--master", master, "--class", "SparkPeer"]
    for name, value in settings.items():
        command += ["--conf", f"{name}={value}"]
    return [*command, compile_peer(installation)], {
        "SPARK_HOME": home,
        "SPARK_CONF_DIR": home / "conf",
        "SPARK_LOCAL_DIRS": scratch,
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
    }


def kill_one_executor(root: int) -> None:
    executors = (pid for pid in process_tree(root) if "CoarseGrainedExecutor" in read_proc(f"{pid}/cmdline"))
    os.kill(next(executors), signal.SIGKILL)
