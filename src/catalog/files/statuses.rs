//! Returns probe results to an attempt, and requests a probe of each location that has no result.

use super::probes::{Depth, PathStatus, ProbeRequest, parse_location};
use crate::catalog::Result;
use crate::catalog::attempt::{AttemptResult, Retry};
use crate::catalog::write_attempt::WriteAttempt;
use crate::warehouse::{Location, ProbeTimeout};

impl<'a> WriteAttempt<'a> {
    /// Parses the client-supplied location `text`. Returns `None` if `text` is absent or empty.
    pub fn parse_optional_location(&self, text: Option<&str>) -> Result<Option<Location>> {
        parse_location(self.catalog, text)
    }

    pub fn get_status(&self, location: &Location, depth: Depth) -> AttemptResult<&'a PathStatus> {
        Ok(self.get_statuses([(location, depth)])?[0])
    }

    /// Returns the status of each location, or [`Retry::Probe`] for all those that have not been probed.
    pub fn get_statuses<'l>(
        &self,
        locations: impl IntoIterator<Item = (&'l Location, Depth)>,
    ) -> AttemptResult<Vec<&'a PathStatus>> {
        let (mut statuses, mut requests) = (Vec::new(), Vec::new());
        for (location, depth) in locations {
            match self.probes.statuses.get(location) {
                Some((status, known_depth)) if *known_depth >= depth => statuses.push(status),
                _ => requests.push(ProbeRequest { location: location.clone(), depth, timeout: ProbeTimeout::Short }),
            }
        }
        if requests.is_empty() { Ok(statuses) } else { Err(Retry::Probe(requests).into()) }
    }

    /// Returns [`Retry::Probe`] with the long timeout if `status` is pending. A move or delete requires a definite
    /// status.
    pub(super) fn require_status(&self, status: &PathStatus) -> AttemptResult<()> {
        if !status.is_pending {
            return Ok(());
        }
        let request =
            ProbeRequest { location: status.location.clone(), depth: Depth::FileType, timeout: ProbeTimeout::Long };
        Err(Retry::Probe(vec![request]).into())
    }
}
