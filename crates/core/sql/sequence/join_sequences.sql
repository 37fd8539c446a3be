create or replace function evenkeel._join_sequences(ids bigint[], queues text[], group_keys text[], options jsonb[])
returns boolean[] language sql as $$ select null::boolean[] $$;
