-- Only at this level does a statement after the queue's lock see all earlier claims.
create or replace function evenkeel._require_read_committed() returns void
language plpgsql as $$
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        raise invalid_transaction_state using message = format(
            'a fetch needs a READ COMMITTED transaction, and this one is %s',
            upper(current_setting('transaction_isolation')));
    end if;
end $$;
