//! Settings that take one of a few names, which every front end spells alike.

use strum::{EnumMessage, VariantArray};

/// An enum that derives strum's `VariantArray`, `IntoStaticStr` and `EnumMessage`. A variant's doc comment is its help.
pub trait Choice: Copy + VariantArray + EnumMessage + Into<&'static str> + Send + Sync {
    fn name(self) -> &'static str {
        self.into()
    }

    fn names() -> Vec<&'static str> {
        Self::VARIANTS.iter().map(|variant| variant.name()).collect()
    }

    /// The variant of that name, in any letter case.
    fn named(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|variant| variant.name().eq_ignore_ascii_case(name))
    }
}

impl<T: Copy + VariantArray + EnumMessage + Into<&'static str> + Send + Sync> Choice for T {}
