import secrets
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer

TOKEN = secrets.token_hex(8).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        Path("served.txt").write_bytes(TOKEN)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(TOKEN)


with TCPServer(("127.0.0.1", 0), Handler) as server:
    Path("port.new").write_text(str(server.server_address[1]))
    Path("port.new").rename("port.txt")
    server.serve_forever()
