-- A resource is a row of _queue, under a name that no queue can have.
create or replace function evenkeel._resource_row_name(resource text) returns text
language sql immutable as $$
    select chr(1) || resource
$$;
