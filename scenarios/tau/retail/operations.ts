import { z } from "zod";
import { evaluateArithmetic } from "../calculate.ts";
import { defineOperation, type OperationsByName } from "../operation.ts";
import { throwToolRefusal } from "../table.ts";
import type { RetailDatabase, User } from "./database.ts";
import { cancelOrder, changeAddress, changeItems, changePayment, exchangeItems, returnItems } from "./orders.ts";

const describedStringSchema = (description: string): z.ZodString => z.string().describe(description);
const describedIdListSchema = (description: string): z.ZodArray<z.ZodString> =>
  z.array(z.string()).describe(description);

const userIdSchema = describedStringSchema(
  "The id of the customer, as a search by email or by name gives it, such as 'jo_smith_1234'.",
);
const orderIdSchema = describedStringSchema(
  "The id of the order, such as '#W1234567'. The '#' at its start is part of it, so keep it.",
);
const paymentMethodIdSchema = describedStringSchema(
  "The id of one of the customer's own payment methods, which is charged or refunded, such as 'gift_card_1234567' or 'credit_card_1234567'. The customer's details list them all.",
);
const itemIdsSchema = describedIdListSchema(
  "The ids of the items in the order that are affected, such as '1234567890'. List an id twice to mean two of that item.",
);
const itemSwapSchema = z.object({
  order_id: orderIdSchema,
  item_ids: itemIdsSchema,
  new_item_ids: describedIdListSchema(
    "The ids of the items that take their places, one for each and in the same sequence. Each must be an available variant of the same product as the item that it replaces.",
  ),
  payment_method_id: paymentMethodIdSchema,
});
const addressFieldSchemas = {
  address1: describedStringSchema("The first line of the address, such as '12 Elm Street'."),
  address2: describedStringSchema("The second line of the address, such as 'Suite 100'. It may be empty."),
  city: describedStringSchema("The city, such as 'Denver'."),
  country: describedStringSchema("The country, such as 'USA'."),
  state: describedStringSchema("The state, as its two letters, such as 'CO'."),
  zip: describedStringSchema("The zip code, such as '80279'."),
};

const CONFIRM_FIRST_INSTRUCTION =
  "First tell the customer exactly what will happen, and go ahead only when they have clearly said yes.";

const equalsIgnoringCase = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
const findUserId = ({ users }: RetailDatabase, matches: (user: User) => boolean): string =>
  users.all().find(matches)?.user_id ?? throwToolRefusal("User not found");

export const retailOperations: OperationsByName<RetailDatabase> = {
  calculate: defineOperation(
    "Works out the value of an arithmetic expression, to two decimal places.",
    z.object({
      expression: describedStringSchema("Such as '(12.5 + 3) * 2'. It may hold numbers, + - * /, brackets and spaces."),
    }),
    ({ expression }) => evaluateArithmetic(expression, "Invalid characters in expression"),
  ),
  find_user_id_by_email: defineOperation(
    "Finds the id of the customer who has this email address. It gives an error if there is no such customer.",
    z.object({ email: describedStringSchema("The customer's email address, such as 'jo.smith@example.com'.") }),
    ({ email }, retail) => findUserId(retail, (user) => equalsIgnoringCase(user.email, email)),
  ),
  find_user_id_by_name_zip: defineOperation(
    "Finds the id of a customer by their name and zip code. It gives an error if there is no such customer. Prefer a search by email, and use this when that finds nobody or the customer cannot remember their email address.",
    z.object({
      first_name: describedStringSchema("The customer's first name, such as 'Jo'."),
      last_name: describedStringSchema("The customer's last name, such as 'Smith'."),
      zip: describedStringSchema("The zip code of the customer's own address, such as '80279'."),
    }),
    ({ first_name, last_name, zip }, retail) =>
      findUserId(
        retail,
        ({ name, address }) =>
          equalsIgnoringCase(name.first_name, first_name) &&
          equalsIgnoringCase(name.last_name, last_name) &&
          address.zip === zip,
      ),
  ),
  get_user_details: defineOperation(
    "Gives a customer's name, address, email address and payment methods, and the ids of all their orders.",
    z.object({ user_id: userIdSchema }),
    (input, { users }) => users.get(input.user_id),
  ),
  get_order_details: defineOperation(
    "Gives an order's status, items, delivery address, tracking numbers and payments.",
    z.object({ order_id: orderIdSchema }),
    (input, { orders }) => orders.get(input.order_id),
  ),
  get_product_details: defineOperation(
    "Gives all the variants of a product, each with its item id, its options, its price and whether it is available.",
    z.object({
      product_id: describedStringSchema(
        "The id of the product, such as '1234567890'. It is not the same as an item id.",
      ),
    }),
    ({ product_id }, { products }) => products.get(product_id),
  ),
  get_item_details: defineOperation(
    "Gives the options and the price of one variant of a product, and whether it is available.",
    z.object({
      item_id: describedStringSchema("The id of the item, such as '1234567890'. It is not the same as a product id."),
    }),
    ({ item_id }, { products }) =>
      products.all().find(({ variants }) => Object.hasOwn(variants, item_id))?.variants[item_id] ??
      throwToolRefusal("Item not found"),
  ),
  list_all_product_types: defineOperation(
    "Lists the name and the product id of every product in the shop. Each product comes in several variants, which are the items that an order holds.",
    z.object({}),
    (_, { products }) => {
      const byName = products.all().toSorted((a, b) => (a.name < b.name ? -1 : 1));
      return Object.fromEntries(byName.map(({ name, product_id }) => [name, product_id]));
    },
  ),
  cancel_pending_order: defineOperation(
    `Cancels the whole of an order that is still pending. One that has been processed or delivered cannot be cancelled. Its status becomes 'cancelled' and its payment is refunded: at once to a gift card, and in 5 to 7 business days to any other method. ${CONFIRM_FIRST_INSTRUCTION}`,
    z.object({
      order_id: orderIdSchema,
      reason: describedStringSchema("Why: either 'no longer needed' or 'ordered by mistake', in just those words."),
    }),
    cancelOrder,
  ),
  return_delivered_order_items: defineOperation(
    `Asks for the return of some or all of the items in a delivered order. Its status becomes 'return requested', and the customer gets an email that says how to send them back. The refund goes to the method that paid for the order, or to a gift card. ${CONFIRM_FIRST_INSTRUCTION}`,
    z.object({ order_id: orderIdSchema, item_ids: itemIdsSchema, payment_method_id: paymentMethodIdSchema }),
    returnItems,
  ),
  exchange_delivered_order_items: defineOperation(
    `Asks for items in a delivered order to be exchanged for other variants of the same products. An order can have only one return or exchange, so gather all the items into one call. Any difference in price goes to the payment method. ${CONFIRM_FIRST_INSTRUCTION}`,
    itemSwapSchema,
    exchangeItems,
  ),
  modify_pending_order_items: defineOperation(
    `Changes items in a pending order to other variants of the same products. It can be done only once for an order, so gather all the items into one call. Any difference in price goes to the payment method. ${CONFIRM_FIRST_INSTRUCTION}`,
    itemSwapSchema,
    changeItems,
  ),
  modify_pending_order_payment: defineOperation(
    `Pays for a pending order with another method, and refunds the first. A gift card must cover the whole amount. ${CONFIRM_FIRST_INSTRUCTION}`,
    z.object({ order_id: orderIdSchema, payment_method_id: paymentMethodIdSchema }),
    changePayment,
  ),
  modify_pending_order_address: defineOperation(
    `Changes the address that a pending order is sent to. The customer's own address stays as it is. ${CONFIRM_FIRST_INSTRUCTION}`,
    z.object({ order_id: orderIdSchema, ...addressFieldSchemas }),
    changeAddress,
  ),
  modify_user_address: defineOperation(
    `Changes a customer's own address. Orders that they have already placed keep theirs. ${CONFIRM_FIRST_INSTRUCTION}`,
    z.object({ user_id: userIdSchema, ...addressFieldSchemas }),
    ({ user_id, ...address }, { users }) => Object.assign(users.edit(user_id), { address }),
  ),
  transfer_to_human_agents: defineOperation(
    "Passes the customer to a person, with a summary of their case. Use it only when the customer asks for a person, or when the policy and the other tools leave no way to help them.",
    z.object({ summary: describedStringSchema("What the customer wants, and why it could not be done.") }),
    () => "Transfer successful",
  ),
};
