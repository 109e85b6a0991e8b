//! Lines between a parent and its child, on a loopback socket that no printing can reach.
//!
//! The standard library can neither hand a child a socket nor wait for two things at once. So the
//! child connects and shows a secret, and a thread reads each stream.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{ChildStdout, Command};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// Holds `port:secret`. The number is the protocol's version, so that a build which speaks
/// another, or none, never answers.
const VARIABLE: &str = "TIME_BENCH_LOOPBACK_2";

/// How long the threads get to pass on what an ended child left. It is used up only if a process
/// that the child started keeps a stream open.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// How long a caller has to show the secret.
const GREETING_WAIT: Duration = Duration::from_secs(30);

// What a caller wants, which it says after the secret.
const CHANNEL: u8 = b'c';
const LIFELINE: u8 = b'l';

pub(crate) type Socket = TcpStream;

/// A channel that a child is about to be started with.
pub(crate) struct Offer {
    listener: TcpListener,
    address: SocketAddr,
    secret: String,
}

pub(crate) fn offer(command: &mut Command) -> io::Result<Offer> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let keys = RandomState::new();
    let secret = format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1));
    command.env(VARIABLE, format!("{}:{secret}", address.port()));
    Ok(Offer {
        listener,
        address,
        secret,
    })
}

pub(crate) fn is_offered() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// The child's end, if a parent offered one. Programs that the child starts inherit the variable,
/// and the parent hangs up on them.
pub(crate) fn accept() -> Option<Socket> {
    connect(&std::env::var(VARIABLE).ok()?)
}

fn connect(offered: &str) -> Option<Socket> {
    let socket = call(offered, CHANNEL)?;
    // A parent always speaks first.
    (socket.peek(&mut [0]).ok()? > 0).then_some(socket)
}

/// A socket on which nothing is sent, and which closes when the parent ends, however it ends.
pub(super) fn lifeline() -> Option<Socket> {
    call(&std::env::var(VARIABLE).ok()?, LIFELINE)
}

fn call(offered: &str, purpose: u8) -> Option<Socket> {
    let (port, secret) = offered.split_once(':')?;
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().ok()?)).ok()?;
    socket.set_nodelay(true).ok()?;
    socket
        .write_all(&[secret.as_bytes(), &[purpose]].concat())
        .ok()?;
    Some(socket)
}

enum Arrival {
    Connected(Socket),
    Sent(Vec<u8>),
    Printed(Vec<u8>),
    Closed,
}

/// The parent's end of a child's channel and of its stdout, if it has them.
pub(crate) struct Link {
    arrivals: Receiver<Arrival>,
    open_streams: usize,
    /// Until the child connects, what it is to be sent.
    unsent: Option<Vec<u8>>,
    socket: Option<Socket>,
    has_hung_up: bool,
    /// The listening thread ends at the first call after this is gone.
    listening: Option<Arc<SocketAddr>>,
}

impl Link {
    /// Call it once the child has started.
    pub fn new(offer: Option<Offer>, stdout: Option<ChildStdout>) -> Self {
        let (sender, arrivals) = channel();
        let mut link = Self {
            arrivals,
            open_streams: 0,
            unsent: None,
            socket: None,
            has_hung_up: false,
            listening: None,
        };
        if let Some(stdout) = stdout {
            link.open_streams += 1;
            pass_on(stdout, Arrival::Printed, sender.clone());
        }
        if let Some(offer) = offer {
            link.unsent = Some(Vec::new());
            let wanted = Arc::downgrade(link.listening.insert(Arc::new(offer.address)));
            std::thread::spawn(move || listen(&offer, &wanted, &sender));
        }
        link
    }

    /// If the child is gone, nothing happens.
    pub fn send(&mut self, bytes: &[u8]) {
        if let Some(unsent) = &mut self.unsent {
            unsent.extend_from_slice(bytes);
        } else if let Some(socket) = &mut self.socket {
            let _ = socket.write_all(bytes);
        }
    }

    pub fn hang_up(&mut self) {
        self.has_hung_up = true;
        if let Some(socket) = &self.socket {
            let _ = socket.shutdown(Shutdown::Write);
        }
    }

    /// Reads what comes within `wait`, and says whether anything did. No wait at all is for a
    /// child that has ended, and reads what it left.
    pub fn read(&mut self, wait: Duration, received: &mut Vec<u8>, printed: &mut Vec<u8>) -> bool {
        if self.open_streams == 0 && self.unsent.is_none() {
            // It has closed everything, so it is about to end.
            std::thread::sleep(wait / 1000);
            return false;
        }
        let is_last = wait.is_zero() && self.open_streams > 0;
        let wait = if is_last { LAST_WAIT } else { wait };
        match self.arrivals.recv_timeout(wait) {
            Ok(Arrival::Connected(socket)) => self.begin(socket),
            Ok(Arrival::Sent(bytes)) => received.extend(bytes),
            Ok(Arrival::Printed(bytes)) => printed.extend(bytes),
            Ok(Arrival::Closed) => self.open_streams -= 1,
            Err(_) => return false,
        }
        true
    }

    fn begin(&mut self, socket: Socket) {
        self.open_streams += 1;
        self.socket = Some(socket);
        let unsent = self.unsent.take().unwrap_or_default();
        self.send(&unsent);
        if self.has_hung_up {
            self.hang_up();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Some(address) = self.listening.take().map(|address| *address) {
            let _ = TcpStream::connect(address);
        }
    }
}

/// Admits the first caller who knows the secret. The port stays ours for as long as the child
/// lives, so that no program that inherits the variable calls a stranger.
fn listen(offer: &Offer, wanted: &Weak<SocketAddr>, sender: &Sender<Arrival>) {
    let (mut is_taken, mut lifelines) = (false, Vec::new());
    while let Ok((socket, _)) = offer.listener.accept()
        && wanted.strong_count() > 0
    {
        match purpose(&socket, &offer.secret) {
            Some(CHANNEL) if !is_taken => {
                let Ok(reader) = socket.try_clone() else {
                    continue;
                };
                is_taken = true;
                let _ = sender.send(Arrival::Connected(socket));
                pass_on(reader, Arrival::Sent, sender.clone());
            }
            Some(LIFELINE) => lifelines.push(socket),
            _ => {}
        }
    }
}

/// What the caller wants, if it shows the secret.
fn purpose(mut socket: &Socket, secret: &str) -> Option<u8> {
    let mut shown = vec![0; secret.len() + 1];
    socket.set_read_timeout(Some(GREETING_WAIT)).ok()?;
    socket.read_exact(&mut shown).ok()?;
    socket.set_read_timeout(None).ok()?;
    socket.set_nodelay(true).ok()?;
    shown.pop().filter(|_| shown == secret.as_bytes())
}

fn pass_on(
    mut stream: impl Read + Send + 'static,
    arrival: fn(Vec<u8>) -> Arrival,
    sender: Sender<Arrival>,
) {
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(count @ 1..) = stream.read(&mut buffer)
            && sender.send(arrival(buffer[..count].to_vec())).is_ok()
        {}
        let _ = sender.send(Arrival::Closed);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_caller_with_the_secret_is_heard() {
        let offer = offer(&mut Command::new("child")).unwrap();
        let right = format!("{}:{}", offer.address.port(), offer.secret);
        let wrong = format!("{}:{}", offer.address.port(), "x".repeat(32));
        let mut link = Link::new(Some(offer), None);
        link.send(b"order");
        link.hang_up();
        assert!(connect(&wrong).is_none());

        let child = std::thread::spawn(move || {
            let (mut socket, mut heard) = (connect(&right).unwrap(), String::new());
            assert!(connect(&right).is_none());
            socket.read_to_string(&mut heard).unwrap();
            socket.write_all(heard.to_uppercase().as_bytes()).unwrap();
        });
        let mut received = Vec::new();
        while link.read(Duration::from_secs(300), &mut received, &mut Vec::new()) {}
        child.join().unwrap();
        assert_eq!(received, b"ORDER");
    }
}
