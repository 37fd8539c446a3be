//! Cuts what a client sends into requests, following PostgreSQL's wire protocol.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

/// The first half of the version in a startup message. Other first messages ask for encryption or
/// cancel a query.
const PROTOCOL_3: [u8; 2] = [0, 3];
const CANCEL_CODE: [u8; 4] = 80_877_102_u32.to_be_bytes();

/// Messages that the server acts on together.
#[derive(Default)]
pub(super) struct Request {
    pub(super) bytes: Vec<u8>,
    /// How many replies the server owes for all that came before.
    pub(super) earlier_replies: u64,
    executes: bool,
    prepared_sql: Vec<Arc<[u8]>>,
}

impl Request {
    /// Only a connection's first messages begin with a zero, which is part of their length.
    pub(super) fn is_cancel(&self) -> bool {
        self.bytes.starts_with(&[0]) && self.bytes.get(4..8) == Some(&CANCEL_CODE)
    }

    pub(super) fn runs(&self, text: &str) -> bool {
        let contains = |bytes: &[u8]| text.is_empty() || bytes.windows(text.len()).any(|it| it == text.as_bytes());
        self.executes && (contains(&self.bytes) || self.prepared_sql.iter().any(|it| contains(it)))
    }
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Startup,
    Session,
    Encrypted,
}

#[derive(Default)]
pub(super) struct Requests {
    phase: Phase,
    unread: Vec<u8>,
    current: Request,
    statements: HashMap<Vec<u8>, Arc<[u8]>>,
    replies: u64,
    last_was_sync: bool,
}

impl Requests {
    /// Whether a session has begun in the clear.
    pub(super) fn is_readable(&self) -> bool {
        self.phase == Phase::Session
    }

    /// Returns the requests that `bytes` complete.
    pub(super) fn read(&mut self, bytes: &[u8]) -> Vec<Request> {
        let mut unread = mem::take(&mut self.unread);
        unread.extend_from_slice(bytes);
        let mut rest = &unread[..];
        let mut requests = Vec::new();
        while let Some(message) = self.next_message(rest) {
            rest = &rest[message.len()..];
            self.current.bytes.extend_from_slice(message);
            if self.ends_request(message) {
                let next = Request { earlier_replies: self.replies, ..Request::default() };
                requests.push(mem::replace(&mut self.current, next));
            }
        }
        unread.drain(..unread.len() - rest.len());
        self.unread = unread;
        requests
    }

    fn next_message<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        // A startup message begins with its length, which is small. A TLS handshake does not.
        if *bytes.first()? != 0 && self.phase == Phase::Startup {
            self.phase = Phase::Encrypted;
        }
        let tag_length = match self.phase {
            Phase::Startup => 0,
            Phase::Session => 1,
            Phase::Encrypted => return Some(bytes),
        };
        let length = u32::from_be_bytes(*bytes[tag_length..].first_chunk()?).max(4);
        bytes.get(..tag_length + length as usize)
    }

    fn ends_request(&mut self, message: &[u8]) -> bool {
        match self.phase {
            Phase::Session => return self.note(message[0], &message[5..]),
            Phase::Startup if message[4..].starts_with(&PROTOCOL_3) => {
                self.phase = Phase::Session;
                self.replies = 1;
            }
            Phase::Startup | Phase::Encrypted => {}
        }
        true
    }

    /// Takes note of a session's message, and says whether it ends a request.
    fn note(&mut self, tag: u8, body: &[u8]) -> bool {
        let mut strings = body.split(|byte| *byte == 0);
        let mut string = || strings.next().unwrap_or_default();
        match tag {
            // Parse: a statement's name and its SQL.
            b'P' => drop(self.statements.insert(string().to_vec(), string().into())),
            // Bind: a portal's name and a statement's.
            b'B' => {
                let (_portal, statement) = (string(), string());
                self.current.prepared_sql.extend(self.statements.get(statement).cloned());
            }
            // Close: `S` and a statement's name, or `P` and a portal's.
            b'C' => drop(string().strip_prefix(b"S").map(|name| self.statements.remove(name))),
            // Sync, Query and FunctionCall each get a ReadyForQuery.
            b'S' | b'Q' | b'F' => {
                self.replies += 1;
                self.last_was_sync = tag == b'S';
            }
            // CopyDone and CopyFail: the server ignored the Sync that came with the COPY.
            b'c' | b'f' if mem::take(&mut self.last_was_sync) => self.replies -= 1,
            _ => {}
        }
        self.current.executes |= matches!(tag, b'E' | b'Q');
        !matches!(tag, b'P' | b'B' | b'D' | b'E' | b'C')
    }
}
