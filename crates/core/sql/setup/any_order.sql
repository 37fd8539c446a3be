-- Functions are defined in the order of their files, so a body may name one that comes later.
set local check_function_bodies = off;
