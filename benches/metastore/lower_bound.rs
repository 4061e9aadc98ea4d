//! Measures the lower bound on a call's latency: the same bytes exchanged with a no-op server, plus one fsync per
//! write.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::probe::{Exchange, Probe, RawConnection, Timings};
use crate::server::create_scratch_directory;

const MAX_ROUNDS: usize = 5000;

/// Measures the latency lower bound of `probe`'s first timed call. The client and server are pinned to different cores,
/// because sharing a core reduces the round-trip time to a quarter.
pub fn measure_lower_bound(probe: &Probe, is_write: bool, budget: Duration) -> Timings {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    let exchange = probe.first_exchange.as_ref().expect("a case times a call");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, is_done) = (listener.local_addr().unwrap().to_string(), AtomicBool::new(false));
    let directory = create_scratch_directory();
    let file = tempfile::tempfile_in(&directory).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            cores.last().copied().map(core_affinity::set_for_current);
            for stream in listener.incoming().take_while(|_| !is_done.load(Ordering::SeqCst)) {
                let mut connection = RawConnection::new(stream.unwrap());
                while connection.receive(None).is_some() {
                    if is_write {
                        file.write_all_at(&[0; 4096], 0).and_then(|()| file.sync_data()).unwrap();
                    }
                    connection.stream.write_all(&exchange.reply).unwrap();
                }
            }
        });
        let client_thread = scope.spawn(|| {
            cores.first().copied().map(core_affinity::set_for_current);
            replay_exchange(exchange, &address, budget)
        });
        let samples = client_thread.join().unwrap();
        is_done.store(true, Ordering::SeqCst);
        // Unblock the listener's `accept`. Connecting fails if the listener has already read `is_done` and exited.
        let _ = std::net::TcpStream::connect(&address);
        Timings::from_samples(samples)
    })
}

fn replay_exchange(exchange: &Exchange, address: &str, budget: Duration) -> Vec<Duration> {
    let mut persistent_connection = (!exchange.on_new_connection).then(|| RawConnection::connect(address));
    let (replay_start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 5 || samples.len() < MAX_ROUNDS && replay_start.elapsed() < budget {
        let start_time = Instant::now();
        let _reply = match &mut persistent_connection {
            Some(connection) => connection.exchange(&exchange.request, None),
            None => RawConnection::connect(address).exchange(&exchange.request, None),
        };
        samples.push(start_time.elapsed());
    }
    samples
}
