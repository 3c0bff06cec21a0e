//! Arrow columns as text.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringViewArray, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

/// A column's values as people write them. Sixteen bytes are a UUID.
pub(crate) fn as_text(array: &ArrayRef) -> Result<StringViewArray, ArrowError> {
    let uuid = |bytes: &[u8]| {
        let digits = format!("{:032x}", u128::from_be_bytes(bytes.try_into().expect("the type says its length")));
        [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
    };
    match array.data_type() {
        DataType::FixedSizeBinary(16) => Ok(array.as_fixed_size_binary().iter().map(|bytes| bytes.map(uuid)).collect()),
        DataType::FixedSizeBinary(_) => as_text(&cast_with_options(array, &DataType::Binary, &STRICT)?),
        // The values are in UTC, whatever zone they are shown in.
        DataType::Timestamp(unit, Some(_)) => {
            let plain = array.to_data().into_builder().data_type(DataType::Timestamp(*unit, None)).build()?;
            as_text(&make_array(plain))
        }
        _ => Ok(cast_with_options(array, &DataType::Utf8View, &STRICT)?.as_string_view().clone()),
    }
}

/// A value that does not fit is an error, not a null.
pub(super) const STRICT: CastOptions =
    CastOptions { safe: false, format_options: arrow_cast::display::FormatOptions::new() };
