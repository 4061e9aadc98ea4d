//! The relay process.
//!
//! Each chunk is timestamped when it is read, so pipelined requests are delayed once and bandwidth is not limited. The
//! whole delay applies to requests. To both peers this is equivalent to half the delay in each direction, and needs one
//! timer per round trip instead of two. No thread polls or spins.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};
use std::{fs, thread};

const MAX_CHUNK_BYTES: usize = 64 << 10;
/// The number of delayed chunks per connection at which the relay stops reading.
const MAX_QUEUED_CHUNKS: usize = 1024;

struct Chunk {
    deadline: Instant,
    bytes: Vec<u8>,
}

/// Prints the relay's address and its control address, then relays to `upstream_address` until standard input closes.
/// The initial delay is zero.
pub fn serve_relay(upstream_address: &str) {
    // Linux extends each sleep by up to 50 µs by default. New threads inherit this thread's timer slack.
    if let Err(cause) = fs::write("/proc/self/timerslack_ns", "1") {
        eprintln!("cannot reduce the timer slack, so the delay will vary more: {cause}");
    }
    let [listener, control_listener] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    println!("{} {}", listener.local_addr().unwrap(), control_listener.local_addr().unwrap());
    let delay_nanos = &AtomicU64::new(0);
    thread::scope(|scope| {
        scope.spawn(|| control_listener.incoming().for_each(|stream| serve_control(stream.unwrap(), delay_nanos)));
        scope.spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(0)
        });
        for client in listener.incoming() {
            scope.spawn(move || {
                if let Err(cause) = client.and_then(|client| relay_connection(&client, upstream_address, delay_nanos)) {
                    eprintln!("cannot relay a connection to {upstream_address}: {cause}");
                }
            });
        }
    });
}

fn serve_control(mut stream: TcpStream, delay_nanos: &AtomicU64) {
    let mut message = [0; 8];
    while stream.read_exact(&mut message).is_ok() {
        delay_nanos.store(u64::from_be_bytes(message), Relaxed);
        // If the write fails, so does the next read.
        let _ = stream.write_all(&message);
    }
}

fn relay_connection(mut client: &TcpStream, upstream_address: &str, delay_nanos: &AtomicU64) -> io::Result<()> {
    let upstream = &TcpStream::connect(upstream_address)?;
    client.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_CHUNKS);
    thread::scope(|scope| {
        scope.spawn(move || queue_requests(client, sender, delay_nanos));
        scope.spawn(move || send_requests(receiver, upstream));
        read_chunks(upstream, |bytes| client.write_all(bytes).is_ok());
        // Unblock the other two threads. A shutdown fails only if the socket is already disconnected.
        let _ = client.shutdown(Shutdown::Both);
        let _ = upstream.shutdown(Shutdown::Both);
    });
    Ok(())
}

fn queue_requests(client: &TcpStream, sender: SyncSender<Chunk>, delay_nanos: &AtomicU64) {
    read_chunks(client, |bytes| {
        let deadline = Instant::now() + Duration::from_nanos(delay_nanos.load(Relaxed));
        sender.send(Chunk { deadline, bytes: bytes.to_vec() }).is_ok()
    });
}

fn send_requests(receiver: Receiver<Chunk>, mut upstream: &TcpStream) {
    for chunk in receiver {
        thread::sleep(chunk.deadline.saturating_duration_since(Instant::now()));
        if upstream.write_all(&chunk.bytes).is_err() {
            break;
        }
    }
    let _ = upstream.shutdown(Shutdown::Write);
}

/// Passes each chunk of `stream` to `forward_chunk`, until the stream ends or `forward_chunk` returns false.
fn read_chunks(mut stream: &TcpStream, mut forward_chunk: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; MAX_CHUNK_BYTES];
    while let Ok(byte_count @ 1..) = stream.read(&mut buffer)
        && forward_chunk(&buffer[..byte_count])
    {}
}
