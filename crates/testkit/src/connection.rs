//! Just enough HTTP/1.1 to misbehave on purpose.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::Gate;

pub(crate) struct Connection {
    reader: BufReader<TcpStream>,
    unsent: Vec<u8>,
}

pub(crate) struct Incoming {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Connection {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        Ok(Self { reader: BufReader::new(socket), unsent: Vec::new() })
    }

    pub fn read_request(&mut self) -> io::Result<Incoming> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if self.reader.read_until(b'\n', &mut head)? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).map_err(io::Error::other)?;
        let pair = |header: &httparse::Header| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        };
        let headers: BTreeMap<_, _> = request.headers.iter().map(pair).collect();
        let length = headers.get("content-length").and_then(|length| length.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.reader.read_exact(&mut body)?;
        Ok(Incoming { path: request.path.unwrap_or_default().to_owned(), headers, body })
    }

    pub fn start(&mut self, status: u16, content_type: &str, headers: &[(String, String)]) {
        let extra: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\n\
             transfer-encoding: chunked\r\n{extra}\r\n"
        );
        self.unsent.extend(head.as_bytes());
    }

    /// An empty chunk ends the body.
    pub fn chunk(&mut self, bytes: &[u8]) {
        self.unsent.extend(format!("{:x}\r\n", bytes.len()).as_bytes());
        self.unsent.extend(bytes);
        self.unsent.extend(b"\r\n");
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.reader.get_mut().write_all(&std::mem::take(&mut self.unsent))
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.chunk(&[]);
        self.flush()
    }

    /// Fails if the client hangs up first.
    pub fn wait_at(&mut self, gate: &Gate) -> io::Result<()> {
        self.flush()?;
        let socket = self.reader.get_ref();
        socket.set_read_timeout(Some(Duration::from_millis(5)))?;
        let opened = gate.pass(|| {
            let waiting = [ErrorKind::WouldBlock, ErrorKind::TimedOut, ErrorKind::Interrupted];
            !socket.peek(&mut [0]).is_err_and(|error| waiting.contains(&error.kind()))
        });
        if opened { socket.set_read_timeout(None) } else { Err(ErrorKind::BrokenPipe.into()) }
    }
}
