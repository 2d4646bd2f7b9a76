//! A distant network on loopback: a relay that holds every byte for half a round trip.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub const ROUND_TRIP: Duration = Duration::from_millis(50);

/// Gives the address at which `server` is a round trip away.
pub fn in_front_of(server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            // Loopback connects at once, so the client's first bytes pay for TCP's handshake.
            let connected = Instant::now() + ROUND_TRIP;
            let far = TcpStream::connect(server).unwrap();
            carry(near.try_clone().unwrap(), far.try_clone().unwrap(), connected);
            carry(far, near, connected);
        }
    });
    address
}

fn carry(mut from: TcpStream, mut to: TcpStream, connected: Instant) {
    to.set_nodelay(true).unwrap();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = sender
                .send((Instant::now().max(connected) + ROUND_TRIP / 2, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in receiver {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
