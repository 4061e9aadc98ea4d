//! Rate-limits failed password logins by client address. Other credential types cannot be guessed, and are not limited.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::security::sasl::{AuthError, reject};

const MAX_FAILURES: u32 = 20;
const THROTTLE_WINDOW: Duration = Duration::from_secs(60);

/// The failure count of each address in the current period. Each failure costs an Argon2 hash, which bounds the map
/// size.
pub(super) struct Throttle(Mutex<(Instant, HashMap<IpAddr, u32>)>);

impl Throttle {
    pub fn new(now: Instant) -> Self {
        Self(Mutex::new((now, HashMap::new())))
    }

    pub fn check_limit(&self, client: IpAddr, now: Instant) -> Result<(), AuthError> {
        let (period_start, failure_counts) = &mut *self.0.lock();
        if now.duration_since(*period_start) >= THROTTLE_WINDOW {
            (*period_start, *failure_counts) = (now, HashMap::new());
        }
        match failure_counts.get(&to_throttle_key(client)) {
            Some(MAX_FAILURES..) => reject("too many failed logins from this address: retry in a minute"),
            _ => Ok(()),
        }
    }

    pub fn record_failure(&self, client: IpAddr) {
        *self.0.lock().1.entry(to_throttle_key(client)).or_default() += 1;
    }
}

/// Maps an IPv6 address to its /64 prefix, because one host usually has the whole prefix.
fn to_throttle_key(client: IpAddr) -> IpAddr {
    match client.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_blocked_for_the_rest_of_the_period() {
        let now = Instant::now();
        let (throttle, parse_address) = (Throttle::new(now), |text: &str| text.parse().unwrap());
        for host in 0..MAX_FAILURES {
            assert!(throttle.check_limit(parse_address("2001:db8::ffff"), now).is_ok());
            throttle.record_failure(parse_address(&format!("2001:db8::{host}")));
        }
        assert!(throttle.check_limit(parse_address("2001:db8::ffff"), now).is_err());
        assert!(throttle.check_limit(parse_address("2001:db8:1::1"), now).is_ok());
        assert!(throttle.check_limit(parse_address("2001:db8::ffff"), now + THROTTLE_WINDOW).is_ok());
    }
}
