-- name: OpenAccount :exec
INSERT INTO balances (account, balance) VALUES ($1, 0) ON CONFLICT DO NOTHING;

-- name: Credit :batchexec
UPDATE balances SET balance = balance + @amount WHERE account = @account;

-- name: AddEntries :copyfrom
INSERT INTO entries (account, amount, tags) VALUES ($1, $2, $3);

-- name: Balance :one
SELECT balance FROM balances WHERE account = $1;

-- name: Entries :many
SELECT * FROM entries WHERE account = $1 ORDER BY amount;
