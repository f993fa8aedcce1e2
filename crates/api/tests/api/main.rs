mod filter;
mod odata;
mod paths;
