//! The classifiers behind one interface, and the model folder.
