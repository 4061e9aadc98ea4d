//! Remote filesystems and their health probes.
//!
//! A filesystem is returned only if it has recently responded to a probe. Probes run in the background, one at a time
//! for each filesystem, so an unreachable host blocks a caller for at most that caller's timeout.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use lru::LruCache;
use parking_lot::{Condvar, Mutex};

use super::access::StorageAccess;
use super::bucket::Bucket;
use super::driver::{Availability, Driver, ProbeTimeout, RemoteFilesystem};
use super::hdfs::Hdfs;
use super::objects::ObjectFilesystem;
use super::{Filesystem, Location};

/// The time to live of a probe's result.
const PROBE_TTL: Duration = Duration::from_secs(2);
/// The probe timeout, which is long enough for a name node failover.
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
/// The capacity of the `remotes_by_root` and `filesystems_by_user` caches.
const CACHE_CAPACITY: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub(super) struct RemoteRegistry {
    pub access: Arc<StorageAccess>,
    remotes_by_root: Mutex<LruCache<Location, Arc<RemoteStorage>>>,
}

impl RemoteRegistry {
    pub fn new(access: StorageAccess) -> Self {
        Self { access: Arc::new(access), remotes_by_root: Mutex::new(LruCache::new(CACHE_CAPACITY)) }
    }

    pub fn open(
        &self,
        location: &Location,
        user: Option<&str>,
        probe_timeout: ProbeTimeout,
    ) -> io::Result<Arc<dyn Filesystem>> {
        let root = self.access.get_root(location)?;
        let create_remote = || {
            let (filesystems_by_user, (health, probe_finished)) =
                (Mutex::new(LruCache::new(CACHE_CAPACITY)), Default::default());
            Arc::new(RemoteStorage {
                root: root.clone(),
                access: self.access.clone(),
                filesystems_by_user,
                health,
                probe_finished,
            })
        };
        let remote = self.remotes_by_root.lock().get_or_insert_ref(&root, create_remote).clone();
        remote.check_health(location, probe_timeout)?;
        Ok(remote.open_filesystem(user)?.with_timeout(probe_timeout))
    }
}

/// One cluster or bucket.
struct RemoteStorage {
    root: Location,
    access: Arc<StorageAccess>,
    filesystems_by_user: Mutex<LruCache<Option<String>, Arc<dyn RemoteFilesystem>>>,
    health: Mutex<Health>,
    probe_finished: Condvar,
}

#[derive(Default)]
struct Health {
    /// The end time and result of the last probe.
    last_probe: Option<(Instant, Result<Availability, String>)>,
    probe_started_at: Option<Instant>,
}

impl RemoteStorage {
    fn open_filesystem(&self, user: Option<&str>) -> io::Result<Arc<dyn RemoteFilesystem>> {
        let is_hdfs = self.root.parts().0 == "hdfs";
        let create_filesystem = || {
            Ok(match is_hdfs {
                true => Arc::new(Hdfs::open(&self.access, &self.root, user, Driver::get_shared_instance()?)?)
                    as Arc<dyn RemoteFilesystem>,
                false => {
                    let bucket = Bucket::new(self.access.build_bucket_config(&self.root)?)?;
                    Arc::new(ObjectFilesystem::new(bucket, Driver::get_shared_instance()?))
                }
            })
        };
        self.filesystems_by_user
            .lock()
            .try_get_or_insert(user.filter(|_| is_hdfs).map(String::from), create_filesystem)
            .cloned()
    }

    fn check_health(self: &Arc<Self>, location: &Location, probe_timeout: ProbeTimeout) -> io::Result<()> {
        let mut health = self.health.lock();
        if health.last_probe.as_ref().is_none_or(|(finished_at, _)| finished_at.elapsed() > PROBE_TTL) {
            if health.probe_started_at.is_none() {
                let (remote, location) = (self.clone(), location.clone());
                thread::Builder::new().spawn(move || remote.run_probe(&location))?;
            }
            let timeout = match (probe_timeout, &health.last_probe) {
                (ProbeTimeout::Long, _) => 2 * PROBE_TIMEOUT,
                (ProbeTimeout::Short, Some((_, Ok(_)))) => Duration::from_secs(3),
                (ProbeTimeout::Short, None) => Duration::from_millis(500),
                (ProbeTimeout::Short, Some((_, Err(_)))) => Duration::from_millis(100),
            };
            // The timeout counts from the probe's start, so that consecutive callers share one deadline.
            let deadline = *health.probe_started_at.get_or_insert_with(Instant::now) + timeout;
            if self
                .probe_finished
                .wait_while_until(&mut health, |health| health.probe_started_at.is_some(), deadline)
                .timed_out()
            {
                return Err(io::Error::new(
                    io::ErrorKind::WouldBlock,
                    format!("{} has not responded to a health probe yet", self.root),
                ));
            }
        }
        health.last_probe.as_ref().map_or(Ok(()), |(_, result)| result.clone().map(drop)).map_err(io::Error::other)
    }

    fn run_probe(&self, location: &Location) {
        let result = self.open_filesystem(None).and_then(|filesystem| filesystem.probe(location, PROBE_TIMEOUT));
        let result = result.map_err(|cause| format!("Skep cannot reach {}: {cause}", self.root));
        if result.is_err() {
            // Discard the cached clients, because a connection may never detect that its host is down.
            self.filesystems_by_user.lock().clear();
        }
        let mut health = self.health.lock();
        match (health.last_probe.as_ref().map_or(&Ok(Availability::Available), |(_, last_probe)| last_probe), &result) {
            (Ok(_), Err(cause)) => tracing::warn!("{cause}"),
            (Ok(Availability::Available) | Err(_), Ok(Availability::Denied(cause))) => {
                tracing::warn!("Skep is denied access to {location}: {cause}");
            }
            (Ok(Availability::Denied(_)) | Err(_), Ok(Availability::Available)) => {
                tracing::info!("{} is available again", self.root);
            }
            _ => {}
        }
        *health = Health { last_probe: Some((Instant::now(), result)), probe_started_at: None };
        self.probe_finished.notify_all();
    }
}
