//! Sets the relay's delay, and measures the resulting round-trip time.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::probe::Timings;

const CALIBRATION_STEP_COUNT: usize = 3;
const SAMPLE_COUNT: usize = 200;

pub struct RelayControl {
    stream: TcpStream,
    /// The delay that gives the requested round-trip time.
    pub delay: Duration,
    /// The measured time of an empty query, with `delay`.
    pub round_trip: Timings,
}

impl RelayControl {
    /// Finds the delay at which an empty query to `postgres_url`, which is behind the relay, takes `round_trip_time`.
    /// The delay is shorter than `round_trip_time`, because loopback and thread wake-ups also take time.
    pub fn calibrate(control_address: &str, postgres_url: &str, round_trip_time: Duration) -> Self {
        let stream = TcpStream::connect(control_address).expect("the relay is running");
        let measure_with_delay = |delay| {
            send_delay(&stream, delay);
            measure_round_trip(postgres_url)
        };
        let mut delay = round_trip_time;
        for _ in 0..CALIBRATION_STEP_COUNT {
            let overhead = measure_with_delay(delay).median.saturating_sub(delay);
            // The lower limit prevents a load spike during calibration from reducing the delay to zero.
            delay = round_trip_time.saturating_sub(overhead).max(round_trip_time / 2);
        }
        let round_trip = measure_with_delay(delay);
        send_delay(&stream, Duration::ZERO);
        Self { stream, delay, round_trip }
    }

    /// Runs `work` with `delay`. At all other times the delay is zero, so that set-up and warm-up are fast.
    pub fn run_with_delay<T>(&self, delay: Duration, work: impl FnOnce() -> T) -> T {
        send_delay(&self.stream, delay);
        let result = work();
        send_delay(&self.stream, Duration::ZERO);
        result
    }
}

fn send_delay(mut stream: &TcpStream, delay: Duration) {
    let mut message = u64::try_from(delay.as_nanos()).unwrap().to_be_bytes();
    stream.write_all(&message).and_then(|()| stream.read_exact(&mut message)).expect("the relay replies");
}

fn measure_round_trip(postgres_url: &str) -> Timings {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (client, connection) = tokio_postgres::connect(postgres_url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        let mut samples = Vec::new();
        for _ in 0..SAMPLE_COUNT {
            let start_time = Instant::now();
            client.batch_execute("").await.unwrap();
            samples.push(start_time.elapsed());
        }
        Timings::from_samples(samples)
    })
}
