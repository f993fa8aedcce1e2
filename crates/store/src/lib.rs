//! Durable state behind one interface, and the only place with SQL.
