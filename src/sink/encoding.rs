//! Rows as bytes that can be joined end to end.

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_json::LineDelimitedWriter;
use arrow_schema::{ArrowError, Schema};

/// How rows are written to a stream or to one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Encoding {
    /// JSON Lines, one row a line
    #[default]
    Jsonl,
    /// An Arrow IPC stream
    Arrow,
}

impl Encoding {
    /// What comes before the first rows.
    pub fn header(self, schema: &Schema) -> Result<Vec<u8>, ArrowError> {
        match self {
            Self::Jsonl => Ok(Vec::new()),
            Self::Arrow => Ok(std::mem::take(StreamWriter::try_new(Vec::new(), schema)?.get_mut())),
        }
    }

    pub fn encode(self, rows: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
        match self {
            _ if rows.num_rows() == 0 => Ok(Vec::new()),
            Self::Jsonl => {
                let mut writer = LineDelimitedWriter::new(Vec::new());
                writer.write(rows)?;
                Ok(writer.into_inner())
            }
            Self::Arrow => {
                let mut writer = StreamWriter::try_new(Vec::new(), rows.schema_ref())?;
                writer.get_mut().clear();
                writer.write(rows)?;
                Ok(std::mem::take(writer.get_mut()))
            }
        }
    }
}
