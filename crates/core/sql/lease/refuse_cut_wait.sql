-- Fails if `statement_timeout` has run out since the call began. Within a procedure that timeout also ends a commit's
-- wait for the synchronous standby, and PostgreSQL then goes on as if the standby had the commit.
create or replace function evenkeel._refuse_cut_wait(began_at timestamptz) returns void
language plpgsql as $$
begin
    if clock_timestamp() - began_at >= nullif(current_setting('statement_timeout'), '0')::interval then
        raise query_canceled using message = 'statement_timeout ran out, perhaps before the synchronous standby had this call';
    end if;
end $$;
