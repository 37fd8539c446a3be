-- Only at this level does a statement after the queue's lock see all earlier claims and changes of limits.
create or replace function evenkeel._require_read_committed(what text) returns void
language plpgsql as $$
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        raise invalid_transaction_state using message = format(
            '%s needs a READ COMMITTED transaction, and this one is %s',
            what, upper(current_setting('transaction_isolation')));
    end if;
end $$;
