mod interruption;
mod limits;
mod saved_files;
mod writes;
