//! Builders of list columns, one list a graph, that copy whole slices.

use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use arrow_array::{ArrayRef, ArrowPrimitiveType, ListArray, PrimitiveArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, Field};

/// The outline of a list column: where each list ends, and which are null.
struct Outline {
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
}

impl Outline {
    fn new() -> Self {
        Self { lengths: Vec::new(), nulls: NullBufferBuilder::new(0) }
    }

    fn push(&mut self, length: Option<usize>) {
        self.lengths.push(length.unwrap_or(0));
        self.nulls.append(length.is_some());
    }

    fn wrap(mut self, values: ArrayRef) -> Result<ArrayRef, ArrowError> {
        if i32::try_from(values.len()).is_err() {
            return Err(ArrowError::OffsetOverflowError(values.len()));
        }
        let element = Arc::new(Field::new("element", values.data_type().clone(), false));
        Ok(Arc::new(ListArray::try_new(
            element,
            OffsetBuffer::from_lengths(self.lengths),
            values,
            self.nulls.finish(),
        )?))
    }
}

fn primitives<T: ArrowPrimitiveType>(values: Vec<T::Native>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), None))
}

/// A column of lists of numbers.
pub(super) fn numbers<'a, T: ArrowPrimitiveType>(
    lists: impl Iterator<Item = Option<&'a [T::Native]>>,
) -> Result<ArrayRef, ArrowError> {
    let (mut outline, mut values) = (Outline::new(), Vec::new());
    for list in lists {
        outline.push(list.map(<[_]>::len));
        values.extend_from_slice(list.unwrap_or_default());
    }
    outline.wrap(primitives::<T>(values))
}

/// A column of lists of strings.
pub(super) fn texts<'a>(lists: impl Iterator<Item = Option<&'a [String]>>) -> Result<ArrayRef, ArrowError> {
    let (mut outline, mut values) = (Outline::new(), StringBuilder::with_capacity(0, 0));
    for list in lists {
        outline.push(list.map(<[_]>::len));
        for text in list.unwrap_or_default() {
            if i32::try_from(values.values_slice().len() + text.len()).is_err() {
                return Err(ArrowError::OffsetOverflowError(values.len()));
            }
            values.append_value(text);
        }
    }
    outline.wrap(Arc::new(values.finish()))
}

/// A column of lists of lists of numbers.
pub(super) fn nested<T: ArrowPrimitiveType, Row: IntoIterator<Item = T::Native>>(
    lists: impl Iterator<Item = Option<impl Iterator<Item = Row>>>,
) -> Result<ArrayRef, ArrowError> {
    let (mut outer, mut inner, mut values) = (Outline::new(), Outline::new(), Vec::new());
    for rows in lists {
        let rows = rows.map(|rows| {
            rows.fold(0, |count, row| {
                let before = values.len();
                values.extend(row);
                inner.push(Some(values.len() - before));
                count + 1
            })
        });
        outer.push(rows);
    }
    outer.wrap(inner.wrap(primitives::<T>(values))?)
}
