//! An interval of one partition key's values.

use crate::filter::tree::Op;
use crate::filter::value::Value;

/// The values from `low` to `high`. `low` is always inclusive, even for `>`.
#[derive(Debug, Clone, Default)]
pub(super) struct Interval {
    pub low: Option<Value<'static>>,
    /// The upper bound, and whether it is inclusive.
    pub high: Option<(Value<'static>, bool)>,
}

impl Interval {
    pub fn from_comparison(op: Op, value: &Value<'static>) -> Interval {
        let has_lower_bound = matches!(op, Op::Eq | Op::Gt | Op::Ge);
        let has_upper_bound = matches!(op, Op::Eq | Op::Lt | Op::Le);
        Interval {
            low: has_lower_bound.then(|| value.clone()),
            high: has_upper_bound.then(|| (value.clone(), op != Op::Lt)),
        }
    }

    /// Intersects this interval with `other`. Returns false if the result is empty.
    pub fn intersect(&mut self, other: &Interval) -> bool {
        self.low = self.low.take().max(other.low.clone());
        self.high = self.high.take().into_iter().chain(other.high.clone()).min();
        match (&self.low, &self.high) {
            (Some(low), Some((high, is_inclusive))) => low < high || (low == high && *is_inclusive),
            _ => true,
        }
    }
}
