-- name: AddPayment :execrows
INSERT INTO payments (reference, account, amount) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: UndoPayment :one
UPDATE payments SET undone = true WHERE reference = $1 AND NOT undone RETURNING account, amount;

-- name: AddToBalance :one
INSERT INTO balances (account, balance) VALUES (@account, @amount)
ON CONFLICT (account) DO UPDATE SET balance = balances.balance + excluded.balance
RETURNING balance;
