//! The loads of the isolation benchmark, and their tables.

use std::io::Write;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use skep::wire::Call;
use skep::wire::calls::*;
use skep::wire::hive::*;

use crate::Target;
use crate::cases::{build_lock, create_scratch_table};
use crate::data::{self, SCRATCH};
use crate::probe::{Probe, RawConnection, encode_call};

const WIDE_TABLE: &str = "wide";
const LARGE_REPLY_TABLE: &str = "large_reply";
const EMPTY_TABLE: &str = "empty";
/// The approximate encoded size of a partition of `LARGE_REPLY_TABLE`. All but 1 KiB is the `padding` parameter.
const LARGE_PARTITION_KIB: usize = 15;
const FILTER_CLIENT_COUNT: usize = 8;
const LOCK_CONNECTION_COUNT: usize = 16;

pub struct LoadSizes {
    wide_partition_count: usize,
    wide_column_count: usize,
    reply_partition_count: usize,
    stalled_client_count: usize,
    filter_term_count: usize,
    waiter_count: usize,
    added_partition_count: usize,
    /// The duration of each load that is not a single call.
    duration: Duration,
}

impl LoadSizes {
    pub fn from_percent(percent: u32) -> Self {
        let scale_count = |full_count: usize| (full_count * percent as usize).div_ceil(100);
        Self {
            wide_partition_count: scale_count(30_000),
            wide_column_count: scale_count(1000).max(data::COLUMN_COUNT),
            reply_partition_count: scale_count(1024),
            stalled_client_count: scale_count(135),
            filter_term_count: scale_count(4000),
            waiter_count: scale_count(4000),
            added_partition_count: scale_count(100_000),
            duration: Duration::from_secs(5) * percent / 100,
        }
    }
}

/// The part of a load during which the latency of short calls is measured.
type MonitoredPhase<'a> = Box<dyn FnOnce() + Send + 'a>;

pub struct Load {
    pub name: String,
    /// Runs the load's unmonitored setup, and returns its monitored phase.
    pub prepare: for<'a> fn(&'a Target, &'a LoadSizes) -> MonitoredPhase<'a>,
}

/// Returns the loads in execution order. The partition drop must follow the other loads on `WIDE_TABLE`. The lock load
/// is last, because its waiters are never removed.
pub fn list_loads(sizes: &LoadSizes) -> [Load; 7] {
    let wide_table_description =
        format!("{} partitions of {} columns", sizes.wide_partition_count, sizes.wide_column_count);
    let reply_mib = (sizes.reply_partition_count * LARGE_PARTITION_KIB).div_ceil(1024);
    [
        Load { name: "None".into(), prepare: |_, sizes| Box::new(|| sleep(sizes.duration / 2)) },
        Load {
            name: format!("{} clients leave a {reply_mib} MiB reply unread", sizes.stalled_client_count),
            prepare: prepare_unread_replies,
        },
        Load { name: format!("{FILTER_CLIENT_COUNT} slow filters whose clients have left"), prepare: prepare_filters },
        Load { name: format!("truncate_table: {wide_table_description}"), prepare: prepare_truncate },
        Load { name: format!("drop_partitions_req: {wide_table_description}"), prepare: prepare_drop },
        Load { name: format!("Add {} partitions in one call", sizes.added_partition_count), prepare: prepare_add },
        Load { name: format!("show_locks with {} waiters for one lock", sizes.waiter_count), prepare: prepare_waiters },
    ]
}

pub fn create_tables(target: &Target, sizes: &LoadSizes) {
    let mut probe = Probe::connect(target);
    create_scratch_table(&mut probe, EMPTY_TABLE, true);

    // Cascading the columns is much faster than sending them with each partition.
    let mut table = create_scratch_table(&mut probe, WIDE_TABLE, true);
    data::add_partitions(&mut probe, &data::build_table(SCRATCH, WIDE_TABLE, true), sizes.wide_partition_count);
    let columns = &mut table.sd.as_mut().unwrap().cols;
    let added_numbers = columns.len()..sizes.wide_column_count;
    columns.extend(added_numbers.map(|number| data::build_column(&format!("column{number}"), "string")));
    probe.call(AlterTableWithCascade { db_name: SCRATCH.into(), table_name: WIDE_TABLE.into(), table, cascade: true });
    let partition = probe.call(build_get_partitions(WIDE_TABLE, 1)).remove(0);
    assert_eq!(partition.sd.unwrap().cols.len(), sizes.wide_column_count);

    // Each partition's parameter is distinct, so that the server cannot share it within a reply.
    create_scratch_table(&mut probe, LARGE_REPLY_TABLE, true);
    let table = data::build_table(SCRATCH, LARGE_REPLY_TABLE, true);
    let mut partitions = data::build_partitions(&table, 0..sizes.reply_partition_count);
    for (index, partition) in partitions.iter_mut().enumerate() {
        partition.parameters.insert("padding".into(), format!("{index:01024}").repeat(LARGE_PARTITION_KIB - 1));
    }
    probe.call(AddPartitions { partitions });
    assert_eq!(probe.call(build_get_partitions(LARGE_REPLY_TABLE, -1)).len(), sizes.reply_partition_count);
}

fn build_get_partitions(table_name: &str, limit: i16) -> GetPartitions {
    GetPartitions { db_name: SCRATCH.into(), table_name: table_name.into(), limit }
}

/// Sends `call` on each of `connection_count` new connections, and reads no reply.
fn send_without_reading(target: &Target, call: &impl Call, connection_count: usize) -> Vec<RawConnection> {
    let request = encode_call(call);
    let mut connections = Vec::from_iter((0..connection_count).map(|_| RawConnection::connect(&target.address)));
    connections.iter_mut().for_each(|connection| connection.stream.write_all(&request).unwrap());
    connections
}

fn prepare_unread_replies<'a>(target: &'a Target, sizes: &'a LoadSizes) -> MonitoredPhase<'a> {
    Box::new(|| {
        let call = build_get_partitions(LARGE_REPLY_TABLE, -1);
        let _connections = send_without_reading(target, &call, sizes.stalled_client_count);
        sleep(sizes.duration);
    })
}

fn prepare_filters<'a>(target: &'a Target, sizes: &'a LoadSizes) -> MonitoredPhase<'a> {
    // No index applies to a leading wildcard, and no term matches, so every term is tested against every partition.
    let terms = Vec::from_iter((0..sizes.filter_term_count).map(|number| format!("s like '%x{number}%'")));
    let build_call = |table_name: &str| GetPartitionsByFilter {
        db_name: SCRATCH.into(),
        table_name: table_name.into(),
        filter: terms.join(" or "),
        limit: -1,
    };
    // The load reads no reply, so check here that the server accepts the filter.
    assert_eq!(Probe::connect(target).call(build_call(EMPTY_TABLE)), []);
    let call = build_call(WIDE_TABLE);
    Box::new(move || {
        let connections = send_without_reading(target, &call, FILTER_CLIENT_COUNT);
        // Let the calls start before their clients disconnect.
        sleep(sizes.duration / 10);
        drop(connections);
        sleep(sizes.duration * 9 / 10);
    })
}

fn prepare_truncate<'a>(target: &'a Target, _: &'a LoadSizes) -> MonitoredPhase<'a> {
    let call = TruncateTable { db_name: SCRATCH.into(), table_name: WIDE_TABLE.into(), part_names: None };
    Box::new(|| Probe::connect(target).call(call))
}

fn prepare_drop<'a>(target: &'a Target, sizes: &'a LoadSizes) -> MonitoredPhase<'a> {
    let request = DropPartitionsRequest {
        db_name: SCRATCH.into(),
        table_name: WIDE_TABLE.into(),
        partitions: RequestPartsSpec::Names(data::build_partition_names(0..sizes.wide_partition_count)),
        delete_data: true,
        // The result would exceed 1 GB, which Hive's client rejects.
        need_result: false,
        ..Default::default()
    };
    Box::new(|| {
        let mut probe = Probe::connect(target);
        probe.call(DropPartitionsReq { request });
        assert_eq!(probe.call(build_get_partitions(WIDE_TABLE, 1)), []);
    })
}

fn prepare_add<'a>(target: &'a Target, sizes: &'a LoadSizes) -> MonitoredPhase<'a> {
    let table = data::build_table(SCRATCH, EMPTY_TABLE, true);
    // Encode in advance, so that the client does not compete with the server for CPU time.
    let request =
        encode_call(&AddPartitions { partitions: data::build_partitions(&table, 0..sizes.added_partition_count) });
    Box::new(move || {
        let reply = RawConnection::connect(&target.address).exchange(&request, None);
        assert_eq!(reply.decode_reply::<AddPartitions>().unwrap().unwrap(), sizes.added_partition_count as i32);
    })
}

fn prepare_waiters<'a>(target: &'a Target, sizes: &'a LoadSizes) -> MonitoredPhase<'a> {
    let mut holder = Probe::connect(target);
    assert_eq!(holder.call(build_lock("contended")).state, LockState::ACQUIRED);
    let mut waiters = Vec::from_iter((0..LOCK_CONNECTION_COUNT).map(|_| Probe::connect(target)));
    thread::scope(|scope| {
        for (first_index, probe) in waiters.iter_mut().enumerate() {
            scope.spawn(move || {
                for _ in (first_index..sizes.waiter_count).step_by(LOCK_CONNECTION_COUNT) {
                    assert_eq!(probe.call(build_lock("contended")).state, LockState::WAITING);
                }
            });
        }
    });
    Box::new(move || {
        let (_open_connections, start_time) = (waiters, Instant::now());
        while start_time.elapsed() < sizes.duration {
            let locks = holder.call(ShowLocks::default()).locks;
            assert_eq!(locks.iter().filter(|lock| lock.state == LockState::WAITING).count(), sizes.waiter_count);
        }
    })
}
