//! Why a text is no molecule.

/// Why a text is no molecule. Atoms are counted from 0, in the order of the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum MoleculeError {
    #[error("{0}")]
    Syntax(String),
    #[error("it has {bytes} bytes, more than the limit of {limit}")]
    TooLong { bytes: usize, limit: usize },
    #[error("atom {0} is aromatic, but in no ring")]
    AromaticChain(usize),
    #[error("its aromatic bonds have no Kekulé form: an atom may lack its hydrogen or its charge, as in [nH] or [n+]")]
    NoKekuleForm,
    #[error("atom {0} has over 255 neighbours or hydrogens")]
    Crowded(usize),
}
