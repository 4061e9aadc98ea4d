//! Messages that are much larger in memory than on the wire.

use std::io::Write;

use skep::wire::{MessageDecoder, calls};

use crate::support::raw::{build_raw_call, connect, read_reply};
use crate::support::*;

#[test]
fn a_message_of_one_entry_maps_is_refused_at_the_memory_limit() {
    const PARTITION_COUNT: usize = 20_000;
    let encode_string_map = |id: u8| [&[13, 0, id, 11, 11, 0, 0, 0, 1][..], &[0; 8]].concat();
    let encode_list_map = |id: u8| [&[13, 0, id, 11, 15, 0, 0, 0, 1][..], &[0, 0, 0, 0, 12, 0, 0, 0, 0]].concat();
    let encode_struct = |id: u8, fields: &[Vec<u8>]| [&[12, 0, id][..], &fields.concat(), &[0]].concat();
    let privileges = encode_struct(8, &[1, 2, 3].map(encode_list_map));
    let partition = [encode_string_map(7), privileges, vec![0]].concat();
    let list_header = [&[15, 0, 1, 12][..], &(PARTITION_COUNT as u32).to_be_bytes()].concat();
    let body = [list_header, partition.repeat(PARTITION_COUNT), vec![0]].concat();

    let server = Server::start();
    let (mut stream, initial_peak_memory) = (connect(&server), server.get_peak_memory());
    stream.write_all(&build_raw_call("add_partitions", &body)).unwrap();
    let reply = read_reply(&mut stream, &mut MessageDecoder::default());
    let error = reply.decode_reply::<calls::AddPartitions>().unwrap().unwrap_err();
    assert!(error.to_string().contains("too much memory"), "{error}");
    // The margin covers the receive buffer, the call's thread and the code that is paged in.
    assert!(server.get_peak_memory().saturating_sub(initial_peak_memory) < 32 * body.len() + (24 << 20));
}
