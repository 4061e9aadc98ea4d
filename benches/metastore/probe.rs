//! The benchmark client. A measurement lasts from the first byte sent to the last byte received, and excludes decoding.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use skep::wire::calls::SetUgi;
use skep::wire::{Call, Client, EncodedMessage, Failure, Format, Message, MessageDecoder};

use crate::{Target, USER};

#[derive(Clone, Copy)]
pub struct Timings {
    pub median: Duration,
    pub p99: Duration,
}

impl Timings {
    pub fn from_samples(mut samples: Vec<Duration>) -> Self {
        samples.sort();
        Self { median: samples[samples.len() / 2], p99: samples[samples.len() * 99 / 100] }
    }

    /// Returns the calls per second of one client, at the median latency.
    pub fn compute_rate(&self) -> f64 {
        self.median.as_secs_f64().recip()
    }
}

pub fn encode_call(call: &impl Call) -> Vec<u8> {
    EncodedMessage::from_call(call, 1, Format::default()).and_then(EncodedMessage::into_bytes).unwrap()
}

/// A TCP connection that exchanges encoded messages.
pub struct RawConnection {
    pub stream: TcpStream,
    decoder: MessageDecoder,
    buffer: Vec<u8>,
}

impl RawConnection {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        Self { stream, decoder: MessageDecoder::with_limit(i32::MAX as usize), buffer: vec![0; 128 << 10] }
    }

    pub fn connect(address: &str) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    /// Returns the next message, or `None` if the peer has disconnected. Appends the received bytes to `capture`.
    pub fn receive(&mut self, mut capture: Option<&mut Vec<u8>>) -> Option<Message> {
        loop {
            if let Some(message) = self.decoder.take_message().unwrap() {
                return Some(message);
            }
            let byte_count = self.stream.read(&mut self.buffer).ok().filter(|byte_count| *byte_count > 0)?;
            self.decoder.reserve_buffer().extend_from_slice(&self.buffer[..byte_count]);
            capture.iter_mut().for_each(|capture| capture.extend_from_slice(&self.buffer[..byte_count]));
        }
    }

    pub fn exchange(&mut self, request: &[u8], capture: Option<&mut Vec<u8>>) -> Message {
        self.stream.write_all(request).unwrap();
        self.receive(capture).expect("the server replies")
    }
}

/// The request and reply bytes of a timed call, which `measure_lower_bound` replays.
#[derive(Clone, Default)]
pub struct Exchange {
    pub request: Vec<u8>,
    pub reply: Vec<u8>,
    pub on_new_connection: bool,
}

enum Transport {
    Raw(RawConnection),
    /// Uses Skep's client for TLS and authentication.
    Authenticated(Box<Client>),
}

impl Transport {
    fn open(target: &Target) -> Self {
        match &target.login {
            None => Self::Raw(RawConnection::connect(&target.address)),
            Some(options) => {
                Self::Authenticated(Client::connect(&format!("thrift://{}?{options}", target.address)).unwrap().into())
            }
        }
    }

    fn encode_request(&mut self, call: &impl Call) -> Vec<u8> {
        match self {
            Self::Raw(_) => encode_call(call),
            Self::Authenticated(client) => client.encode_call(call).unwrap(),
        }
    }

    fn exchange(&mut self, request: &[u8], capture: Option<&mut Vec<u8>>) -> Message {
        match self {
            Self::Raw(connection) => connection.exchange(request, capture),
            Self::Authenticated(client) => client.send_request(request).unwrap(),
        }
    }
}

pub struct Probe<'t> {
    pub target: &'t Target,
    pub first_exchange: Option<Exchange>,
    transport: Transport,
    samples: Vec<Duration>,
}

impl<'t> Probe<'t> {
    pub fn connect(target: &'t Target) -> Self {
        let mut probe = Self { target, first_exchange: None, transport: Transport::open(target), samples: Vec::new() };
        probe.call(SetUgi { user_name: USER.into(), group_names: Vec::new() });
        probe
    }

    /// Sends `call` without recording its latency.
    pub fn call<C: Call>(&mut self, call: C) -> C::Output {
        let outcome = self.try_call(call);
        self.unwrap_outcome::<C>(outcome)
    }

    pub fn try_call<C: Call>(&mut self, call: C) -> Result<C::Output, Failure> {
        let request = self.transport.encode_request(&call);
        self.transport.exchange(&request, None).decode_reply::<C>().unwrap()
    }

    pub fn time_call<C: Call>(&mut self, call: C) -> C::Output {
        let outcome = self.try_time_call(call, false);
        self.unwrap_outcome::<C>(outcome)
    }

    /// Times a call that may fail. With `on_new_connection`, the time includes connecting and closing.
    pub fn try_time_call<C: Call>(&mut self, call: C, on_new_connection: bool) -> Result<C::Output, Failure> {
        let (request, mut reply) = (self.transport.encode_request(&call), Vec::new());
        let capture = self.first_exchange.is_none().then_some(&mut reply);
        let start_time = Instant::now();
        let message = match on_new_connection {
            true => Transport::open(self.target).exchange(&request, capture),
            false => self.transport.exchange(&request, capture),
        };
        self.samples.push(start_time.elapsed());
        self.first_exchange.get_or_insert(Exchange { request, reply, on_new_connection });
        message.decode_reply::<C>().unwrap()
    }

    fn unwrap_outcome<C: Call>(&self, outcome: Result<C::Output, Failure>) -> C::Output {
        outcome.unwrap_or_else(|failure| panic!("{} failed {}: {failure}", self.target.name, C::METHOD.name))
    }

    pub fn clear_samples(&mut self) {
        self.samples.clear();
    }

    pub fn compute_timings(&self) -> Timings {
        Timings::from_samples(self.samples.clone())
    }
}
