//! One relayed connection. It uses blocking threads, because tokio's timers round up to a whole
//! millisecond.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::net::sockopt::set_socket_recv_buffer_size;

use super::controls::Controls;
use super::replies::Replies;
use super::requests::Requests;
use super::trap::{Fault, Snare};

const READ_SIZE: usize = 64 * 1024;
/// Left to itself, the kernel may grow a buffer until it swallows a reply that is being held.
const REPLY_BUFFER_SIZE: usize = 256 * 1024;
const PARCELS_IN_FLIGHT: usize = 4096;

pub(super) struct Connection {
    controls: Arc<Controls>,
    client: TcpStream,
    server: OnceLock<TcpStream>,
    is_closed: AtomicBool,
    is_readable: AtomicBool,
    /// By the number of replies that come before theirs.
    reply_snares: Mutex<HashMap<u64, Arc<Snare>>>,
}

/// Requests on their way to the server.
struct Parcel {
    bytes: Vec<u8>,
    received: Instant,
    delay: Duration,
    hold: Option<Arc<Snare>>,
}

impl Connection {
    pub(super) fn open(client: TcpStream, server: Vec<SocketAddr>, controls: &Arc<Controls>) {
        let connection = Arc::new(Self {
            controls: controls.clone(),
            client,
            server: OnceLock::new(),
            is_closed: AtomicBool::new(false),
            is_readable: AtomicBool::new(false),
            reply_snares: Mutex::default(),
        });
        let connections = &mut controls.state().connections;
        connections.retain(|connection| connection.strong_count() > 0);
        connections.push(Arc::downgrade(&connection));
        thread::spawn(move || connection.relay(&server));
    }

    pub(super) fn close(&self) {
        self.controls.change(|_| self.is_closed.store(true, SeqCst));
        for socket in [Some(&self.client), self.server.get()].into_iter().flatten() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    fn relay(&self, addresses: &[SocketAddr]) {
        let Some(server) = self.connect(addresses) else {
            return self.close();
        };
        let (sender, receiver) = mpsc::sync_channel(PARCELS_IN_FLIGHT);
        thread::scope(|scope| {
            scope.spawn(|| self.receive_requests(sender));
            scope.spawn(|| self.deliver_requests(receiver, server));
            self.relay_replies(server);
            self.wait_for_passage();
            self.close();
        });
        // A connection that was severed has lost its replies too.
        self.reply_snares().values().filter(|snare| snare.fault == Fault::LoseReply).for_each(|snare| snare.report());
    }

    fn connect(&self, addresses: &[SocketAddr]) -> Option<&TcpStream> {
        self.wait_for_passage()?;
        let server = TcpStream::connect(addresses).ok()?;
        let server = self.server.get_or_init(|| server);
        server.set_nodelay(true).and(self.client.set_nodelay(true)).ok()?;
        set_socket_recv_buffer_size(server, REPLY_BUFFER_SIZE).ok()?;
        // A `close` during the connect had no socket to shut down.
        (!self.is_closed.load(SeqCst)).then_some(server)
    }

    fn receive_requests(&self, parcels: SyncSender<Parcel>) -> Option<()> {
        let mut requests = Requests::default();
        let mut buffer = vec![0; READ_SIZE];
        loop {
            let bytes = read(&self.client, &mut buffer)?;
            let (received, delay) = (Instant::now(), self.controls.state().delay);
            let complete = requests.read(bytes);
            self.is_readable.store(requests.is_readable(), SeqCst);
            for request in complete {
                if request.is_cancel() && self.controls.state().loses_cancels {
                    return None;
                }
                let mut hold = self.controls.spring(&request);
                if let Some(snare) = hold.take_if(|snare| snare.fault != Fault::HoldRequest) {
                    self.reply_snares().insert(request.earlier_replies, snare);
                }
                parcels.send(Parcel { bytes: request.bytes, received, delay, hold }).ok()?;
            }
        }
    }

    fn deliver_requests(&self, parcels: Receiver<Parcel>, mut server: &TcpStream) -> Option<()> {
        for parcel in parcels {
            if let Some(snare) = &parcel.hold {
                self.hold(snare);
            }
            thread::sleep(parcel.delay.saturating_sub(parcel.received.elapsed()));
            self.wait_for_passage()?;
            server.write_all(&parcel.bytes).ok()?;
        }
        // The client has hung up. The server learns of it only after all that the client sent.
        self.wait_for_passage()?;
        server.shutdown(Shutdown::Write).ok()
    }

    fn relay_replies(&self, server: &TcpStream) -> Option<()> {
        let mut replies = Replies::default();
        let mut buffer = vec![0; READ_SIZE];
        loop {
            let mut bytes = read(server, &mut buffer)?;
            if !self.is_readable.load(SeqCst) {
                self.send_to_client(bytes)?;
                continue;
            }
            while let Some(piece) = replies.next_piece(&mut bytes) {
                match piece.earlier_replies.and_then(|count| self.snare_for_reply(count)) {
                    None => self.send_to_client(piece.bytes)?,
                    Some(snare) if snare.fault == Fault::HoldReply => {
                        self.hold(&snare);
                        self.send_to_client(piece.bytes)?;
                    }
                    Some(snare) if piece.ends_reply => {
                        self.wait_for_passage();
                        self.close();
                        snare.report();
                        return None;
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn send_to_client(&self, bytes: &[u8]) -> Option<()> {
        self.wait_for_passage()?;
        // A client that has gone must not end the connection: a request of its may still be held.
        let _ = (&self.client).write_all(bytes);
        Some(())
    }

    fn hold(&self, snare: &Snare) {
        snare.report();
        self.controls.wait_until(|_| snare.is_released() || self.is_closed.load(SeqCst));
    }

    /// Waits out a silence. `None` if the connection has been closed.
    fn wait_for_passage(&self) -> Option<()> {
        self.controls.wait_until(|state| !state.is_silent || self.is_closed.load(SeqCst));
        (!self.is_closed.load(SeqCst)).then_some(())
    }

    fn snare_for_reply(&self, earlier_replies: u64) -> Option<Arc<Snare>> {
        self.reply_snares().get(&earlier_replies).cloned()
    }

    fn reply_snares(&self) -> MutexGuard<'_, HashMap<u64, Arc<Snare>>> {
        self.reply_snares.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `None` when the other side has hung up.
fn read<'a>(mut socket: &TcpStream, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    loop {
        match socket.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(length) => return Some(&buffer[..length]),
        }
    }
}
