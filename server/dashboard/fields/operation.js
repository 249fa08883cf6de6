// A form that runs one operation as a job, or copies it as a command.
import { runJob } from "../service/jobs.js";
import { caution, row, stack } from "../widgets/dom.js";
import { actionForm, curlButton, labelsOf, submitButton } from "../widgets/form.js";
import { reworded } from "../widgets/wording.js";
/** @import {Errand} from "../service/types.js" */
/** @import {Child} from "../widgets/dom.js" */

/**
 * @template {object} Body
 * @param {object} parts
 * @param {string} parts.operation
 * @param {string} parts.label of its button
 * @param {Child[]} parts.controls
 * @param {(form: HTMLFormElement) => Body} parts.read
 * @param {(body: Body, run: (more?: object) => Promise<any>, errand: Errand) => Promise<Child | void>} parts.act
 *   calls `run` for the job's result, and may give a message
 */
export const operationForm = ({ operation, label, controls, read, act }) =>
  actionForm(
    async (form, errand) => {
      const body = read(form);
      let warning = "";
      /** @param {object} [more] keys for the request */
      async function run(more) {
        const job = await runJob(operation, { ...body, ...more }, errand);
        warning = job.warning ?? "";
        return job.result;
      }
      const message = (await act(body, run, errand)) || "";
      return warning ? stack(message, caution(reworded(warning, labelsOf(form)))) : message;
    },
    ...controls,
    row(
      submitButton(label),
      curlButton((form) => [operation, { body: read(form) }]),
    ),
  );
