//! Writers, and the commit of finished shards.
