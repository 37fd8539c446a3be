-- Whether a job may be unfit to start although it is ready and its group has room.
create or replace function evenkeel._has_conditions(options jsonb, rescues int) returns boolean
language sql immutable as $$
    select options ?| '{sequence_key,deadline}' or evenkeel._is_suspect(rescues)
$$;
