//! Converts a condition to ranges of partition names, which limit the store's scan.
//!
//! The ranges contain every matching name, and possibly other names. A condition is first converted to regions, each
//! with an interval for some of the keys. Each region then extends the name prefix key by key, while the key is
//! constrained to a single value.

mod encoding;
mod interval;
mod name_range;

use std::collections::BTreeMap;

use super::matcher::{Condition, Field};
use super::name::DEFAULT_PARTITION;
use super::tree::Op;
use super::value::{Domain, Value};
use encoding::Span;
use interval::Interval;
pub use name_range::NameRange;
use name_range::compute_prefix_end;

/// The maximum number of regions in the Cartesian product of a conjunction of lists.
const MAX_PRODUCT: usize = 1024;
/// A region is narrowed by a further key only while it has at most this many name prefixes.
const MAX_PREFIXES: usize = 16;

/// An interval for each constrained field. A partition is in the region if all its fields are within their intervals.
type Region = BTreeMap<Field, Interval>;

/// Returns sorted, disjoint name ranges that cover `condition`. `key_prefixes` contains the `key=` prefix of each key.
pub(super) fn compute_ranges(condition: &Condition, key_prefixes: &[String]) -> Vec<NameRange> {
    let mut ranges = Vec::new();
    for region in compute_regions(condition) {
        add_ranges(&region, key_prefixes, &mut ranges);
    }
    ranges.sort_unstable();
    ranges.dedup_by(|next_range, previous_range| {
        let is_contiguous = previous_range.end.as_ref().is_none_or(|end| next_range.start <= *end);
        if is_contiguous {
            previous_range.end =
                previous_range.end.take().zip(next_range.end.take()).map(|(left, right)| left.max(right));
        }
        is_contiguous
    });
    ranges
}

fn compute_regions(condition: &Condition) -> Vec<Region> {
    let (field, interval) = match condition {
        Condition::All(members) => return intersect_factors(members.iter().map(compute_regions).collect()),
        Condition::Any(members) => return members.iter().flat_map(compute_regions).collect(),
        Condition::Indexed(index) => return index.alternatives().flat_map(compute_regions).collect(),
        Condition::Compare(field, op, value) if *op != Op::Ne => (field, Interval::from_comparison(*op, value)),
        Condition::IsNull(field) if field.domain == Domain::Text => {
            (field, Interval::from_comparison(Op::Eq, &Value::text(DEFAULT_PARTITION)))
        }
        Condition::Like(field, glob) => {
            let prefix = glob.prefix();
            let high = compute_prefix_end(&prefix).map(|end| (Value::text(end), false));
            let low = Some(Value::text(prefix));
            (field, Interval { low, high })
        }
        _ => return vec![Region::new()],
    };
    vec![Region::from([(*field, interval)])]
}

/// Returns regions that cover the intersection of `factors`. Skipping a factor only enlarges the regions.
fn intersect_factors(mut factors: Vec<Vec<Region>>) -> Vec<Region> {
    // Single-region factors are first, since they do not enlarge the product. Lists on leading keys are next, since
    // they are the most selective.
    let get_first_position = |region: &Region| region.keys().next().map_or(usize::MAX, |key| key.position);
    factors.sort_by_cached_key(|factor| (factor.len() > 1, factor.iter().map(get_first_position).max()));
    let mut product = vec![Region::new()];
    for factor in factors {
        if product.len() > 1 && product.len() * factor.len() > MAX_PRODUCT {
            continue;
        }
        let pairs = product.iter().flat_map(|left| factor.iter().map(move |right| (left, right)));
        product = pairs.filter_map(|(left, right)| intersect_regions(left, right)).collect();
    }
    product
}

fn intersect_regions(left: &Region, right: &Region) -> Option<Region> {
    let mut intersection = left.clone();
    right
        .iter()
        .all(|(field, interval)| intersection.entry(*field).or_default().intersect(interval))
        .then_some(intersection)
}

fn add_ranges(region: &Region, key_prefixes: &[String], ranges: &mut Vec<NameRange>) {
    // The name prefixes for the keys that are fixed so far.
    let mut name_prefixes = vec![String::new()];
    for (position, key_prefix) in key_prefixes.iter().enumerate() {
        let spans = region
            .iter()
            .filter(|(field, _)| field.position == position)
            .find_map(|(field, interval)| encoding::compute_spans(field.domain, interval));
        let Some(spans) = spans.filter(|_| name_prefixes.len() <= MAX_PREFIXES) else {
            break;
        };
        for name_prefix in std::mem::take(&mut name_prefixes) {
            let build_name = |value: &str| format!("{name_prefix}{key_prefix}{value}");
            for span in &spans {
                match span {
                    Span::Exact(value) if position + 1 < key_prefixes.len() => {
                        name_prefixes.push(build_name(value) + "/");
                    }
                    // Names contain no control character, so this range contains exactly one name.
                    Span::Exact(value) => {
                        ranges.push(NameRange { start: build_name(value), end: Some(build_name(value) + "\u{1}") })
                    }
                    Span::Range(NameRange { start, end }) => ranges.push(NameRange {
                        start: build_name(start),
                        end: end.as_deref().map(build_name).or_else(|| compute_prefix_end(&build_name(""))),
                    }),
                }
            }
        }
    }
    ranges.extend(name_prefixes.into_iter().map(NameRange::from_prefix));
}
