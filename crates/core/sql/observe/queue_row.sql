-- The queue's row, or what it would be. The id 0 matches nothing.
create or replace function evenkeel._queue_row(queue text) returns evenkeel._queue
language sql stable as $$
    select coalesce(
        (select q from evenkeel._queue q where q.name = queue),
        jsonb_populate_record(null::evenkeel._queue, jsonb_build_object('name', queue, 'is_resource', starts_with(queue, chr(1))) || '{
            "id": 0, "book": 0, "first_era": 0, "paused": false, "has_groups": false, "tiers": [""], "tier_concurrencies": [2147483647], "tier_weights": [1]
        }'))
$$;
