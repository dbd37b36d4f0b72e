"""What stands in front of cartserve or its database where people deploy: nginx and PgBouncer."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.server import eventually, free_port

_NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors;
events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/certificate; ssl_certificate_key {folder}/key;
    {location}
  }}
}}
"""
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server_port} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
"""


def find_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def _running(command, port, **options):
    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            eventually(listens)
            yield
        finally:
            process.kill()


@contextmanager
def tls_proxy(nginx, folder, location):
    """Yields its address. Its certificate is `folder / "certificate"`."""
    port = free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", folder / "key", "-out", folder / "certificate"]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_NGINX.format(folder=folder, port=port, location=location))
    with _running([nginx, "-e", folder / "errors", "-c", folder / "nginx.conf"], port):
        yield f"https://127.0.0.1:{port}"


@contextmanager
def pooler(pgbouncer, cluster):
    """Yields the URL of a new database, through a pooler in transaction mode."""
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        settings = Path(name, "pgbouncer.ini")
        settings.write_text(_PGBOUNCER.format(server_port=cluster.port, port=port))
        with _running([pgbouncer, settings], port, user=cluster.user):
            yield cluster.new_database().replace(f":{cluster.port}/", f":{port}/")
