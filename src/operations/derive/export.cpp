// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/json.h"
#include "base/text.h"
#include "catalog/contents/storedfacts.h"
#include "catalog/scan/parameters.h"
#include "formats/roles.h"
#include "operations/derive/outputs.h"
#include "operations/derive/provenance.h"

#include <algorithm>
#include <utility>

namespace cairn {
namespace {

constexpr std::string_view readmeName = "README.md";

/// What goes with a model for inference: its config, its tokenizer or processor, and code that its config names.
bool goesWithModel(const std::string& name)
{
    if (isTemporaryName(name) || name.starts_with('.'))
        return false;
    const bool isCode =
        name.ends_with(".py")
        && (name.starts_with("modeling_") || name.starts_with("configuration_") || name.starts_with("tokenization_"));
    return isCode
           || isOneOf(name, {"config.json", "generation_config.json", "adapter_config.json", "preprocessor_config.json",
                             "processor_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt",
                             "normalizer.json"})
           || std::ranges::any_of(
               Words{"tokenizer.", "tokenizer_config.", "vocab.", "spiece.", "sentencepiece.", "chat_template."},
               [&](std::string_view start) { return name.starts_with(start) && !name.ends_with(".py"); });
}

/// An export is made to be handed on, so it leaves out addresses and command lines that may carry a password.
bool mayHoldCredentials(const StoredValue& stored)
{
    const auto* text = std::get_if<std::string>(&stored.value);
    if (!text)
        return false;
    const bool isSignedAddress =
        contains(*text, "://") && (containsAny(*text, {"@", "?"}) || contains(lowered(stored.name + *text), "hook"));
    const bool passesSecret = containsAny(*text, {"--", "="}) && hasWord(*text, {"token", "secret", "password", "key"});
    return isSignedAddress || passesSecret;
}

class Exporter {
public:
    Exporter(const Origin& origin, const ExportRequest& request, const PlanContext& context)
        : m_origin(origin)
        , m_request(request)
        , m_context(context)
        , m_fs(context.fs)
    {
    }

    Result<Plan> plan(const Compute& compute)
    {
        const bool isThere = CAIRN_TRY(exists(m_fs, m_request.folder));
        if (const auto inside = m_fs.list(m_request.folder); isThere && (!inside || !inside->empty()))
            return fail(ErrorKind::Refused, m_request.folder, "it already exists, and is not an empty folder");
        if (contains(m_request.name, "/") || m_request.name.starts_with('.'))
            return fail(ErrorKind::Usage, {}, "'{}' cannot be the name of a file", m_request.name);
        CAIRN_TRY(findCompanions());
        m_facts.name = nameOf(m_request.folder);
        m_facts.dtype = m_request.dtype;
        m_facts.format =
            m_request.format.value_or(m_facts.library.empty() ? TensorFormat::Torch : TensorFormat::Safetensors);
        const WeightsRecipe recipe{{m_origin.checkpoint}, m_request.model, m_request.dtype, m_facts.format, compute};
        m_facts.weights = CAIRN_TRY(checkWeights(recipe, m_context, m_change, m_plan));
        add(weightsFile(recipe, m_facts.weights, weightsName()), m_facts.weights.bytes,
            countOf(m_facts.weights.tensors, "tensor")
                + (m_request.dtype ? fmt::format(" as {}", nameOf(*m_request.dtype)) : ""));
        CAIRN_TRY(addCompanions());
        addDescriptions();

        // A folder that is there already may be a mount or someone's working folder, and so is filled, not replaced.
        for (CopiedFile file : isThere ? m_files : std::vector<CopiedFile>()) {
            const Path path = m_request.folder / std::exchange(file.name, {});
            m_change.steps.push_back(CAIRN_TRY(installStep(m_fs, path, m_origin.checkpoint.path, {file})));
        }
        if (!isThere)
            m_change.steps.push_back(CAIRN_TRY(installStep(m_fs, m_request.folder, m_origin.checkpoint.path, m_files)));
        for (Step& step : m_change.steps)
            step.as<InstallStep>()->isOrdinary = true;
        CAIRN_TRY(addOutput(m_fs, m_origin, m_request.folder, std::move(m_change), m_plan));
        return std::move(m_plan);
    }

private:
    /// Those beside the weights come first, then those further up as far as the run.
    Result<> findCompanions()
    {
        const Contents contents = CAIRN_TRY(openCheckpoint(m_fs, m_origin.checkpoint, m_context.task));
        const auto model =
            chooseModel(contents, m_request.model, m_origin.checkpoint.path); // checkWeights() reports a failure
        const std::vector<TensorPiece> pieces = model ? model->tensors[0].second->pieces : std::vector<TensorPiece>();
        const Path beside = pieces.empty() ? m_origin.checkpoint.path : pieces[0].source->path().parent_path();
        for (Path folder = beside; model && isWithin(folder, m_origin.run->path); folder = folder.parent_path()) {
            for (const DirEntry& entry : m_fs.list(folder).value_or(std::vector<DirEntry>())) {
                // An adapter's folder must not gain the config of a whole model.
                const bool belongs = goesWithModel(entry.name)
                                     && !(entry.name == "config.json" && m_companions.contains("adapter_config.json")
                                          && folder != beside);
                if (belongs && statTarget(m_fs, folder / entry.name).value_or(FileInfo()).type == FileType::File)
                    m_companions.try_emplace(entry.name, folder / entry.name);
            }
            if (folder == m_origin.run->path)
                break;
        }
        if (const auto* type = std::get_if<std::string>(contents.value("model_type")))
            m_facts.modelClass = *type;
        if (m_companions.contains("config.json"))
            m_config = readJsonFile(m_fs, m_companions["config.json"]).value_or(Json());
        recogniseLibrary();
        findHyperParameters(contents);
        findBaseModel();
        return {};
    }

    /// Those that Lightning stores in the file are the arguments of its module, and so come before the run's.
    void findHyperParameters(const Contents& contents)
    {
        constexpr std::string_view prefix = "hyper_parameters/";
        m_facts.isLightning = contents.value("pytorch-lightning_version") != nullptr;
        for (const StoredValue& stored : contents.values) {
            if (stored.name.starts_with(prefix) && !isSecret(stored))
                m_facts.hyperParameters.push_back({stored.name.substr(prefix.size()), stored.value});
        }
        if (m_facts.hyperParameters.empty())
            m_facts.hyperParameters = m_origin.run->parameters;
        std::erase_if(m_facts.hyperParameters, mayHoldCredentials);
    }

    void findBaseModel()
    {
        m_facts.baseModel = stringAt(m_config, "_name_or_path").value_or("");
        for (const StoredValue& parameter : m_facts.hyperParameters) {
            const auto* text = std::get_if<std::string>(&parameter.value);
            if (text
                && isOneOf(nameOf(parameter.name),
                           {"base_model", "model_name_or_path", "pretrained_model_name_or_path"}))
                m_facts.baseModel = *text;
        }
        if (m_companions.contains("adapter_config.json"))
            readAdapter(readJsonFile(m_fs, m_companions["adapter_config.json"]).value_or(Json()));
        if (m_facts.baseModel.empty() || Path(m_facts.baseModel).is_absolute())
            return;
        // A relative path was meant from where the training ran, which is most often above the run.
        for (Path above = m_origin.run->path; above.has_relative_path(); above = above.parent_path()) {
            if (const Path base = absolutePath(above / m_facts.baseModel);
                exists(m_fs, base / "config.json").value_or(false)) {
                m_facts.baseModel = base;
                return;
            }
        }
    }

    void readAdapter(const Json& config)
    {
        const std::map<std::string, std::string> classes{{"CAUSAL_LM", "AutoModelForCausalLM"},
                                                         {"SEQ_2_SEQ_LM", "AutoModelForSeq2SeqLM"},
                                                         {"SEQ_CLS", "AutoModelForSequenceClassification"},
                                                         {"TOKEN_CLS", "AutoModelForTokenClassification"},
                                                         {"QUESTION_ANS", "AutoModelForQuestionAnswering"}};
        m_facts.baseModel = stringAt(config, "base_model_name_or_path").value_or(m_facts.baseModel);
        const auto forTask = classes.find(stringAt(config, "task_type").value_or(""));
        const std::string recorded = stringAt(member(config, "auto_mapping"), "base_model_class").value_or("");
        m_facts.modelClass = forTask == classes.end() ? recorded : forTask->second;
    }

    void addDescriptions()
    {
        constexpr std::uint64_t bytesPerChecksum = 85; // about
        ExportFacts facts = m_facts;
        facts.files.insert(facts.files.end(),
                           {std::string(readmeName), std::string(provenanceName), std::string(checksumsName)});
        const std::string readme = exportReadme(m_origin, facts);
        add({readmeName, {}, readme}, readme.size(), "its origin and metrics, and how to load it");
        const std::string provenance = provenanceText(m_origin, facts);
        add({provenanceName, {}, provenance}, provenance.size(), "the same for programs, with its hyper-parameters");
        add(checksumsOf(m_files), bytesPerChecksum * m_files.size(), "a checksum of each file");
    }

    void recogniseLibrary()
    {
        if (const Json& classes = member(m_config, "architectures");
            classes.is_array() && !classes.empty() && classes[0].is_string())
            m_facts.modelClass = classes[0].get<std::string>();
        m_facts.modelClass = stringAt(m_config, "_class_name").value_or(m_facts.modelClass);
        // Under another name, no library would find the weights.
        if (!m_request.name.empty() || !m_origin.checkpoint.isFolder
            || (m_origin.run->layout == "stepdirs" && m_request.format != TensorFormat::Safetensors))
            return;
        if (m_companions.contains("adapter_config.json"))
            m_facts.library = "peft";
        else if (stringAt(m_config, "_diffusers_version"))
            m_facts.library = "diffusers";
        else if (stringAt(m_config, "transformers_version")
                 || (stringAt(m_config, "model_type") && m_origin.run->layout == "huggingface"))
            m_facts.library = "transformers";
    }

    std::string weightsName() const
    {
        const bool isTorch = m_facts.format == TensorFormat::Torch;
        if (m_facts.library.empty())
            return (m_request.name.empty() ? "model" : m_request.name) + (isTorch ? ".pt" : ".safetensors");
        const std::map<std::string, std::string> stems{{"peft", "adapter_model"},
                                                       {"diffusers", "diffusion_pytorch_model"},
                                                       {"transformers", isTorch ? "pytorch_model" : "model"}};
        return stems.at(m_facts.library) + (isTorch ? ".bin" : ".safetensors");
    }

    Result<> addCompanions()
    {
        std::set<std::string> taken{m_facts.files[0], std::string(readmeName), std::string(provenanceName),
                                    std::string(checksumsName)};
        for (const Path& extra : m_request.extras) {
            if (CAIRN_TRY(statTarget(m_fs, extra)).type != FileType::File)
                return fail(ErrorKind::Usage, extra, "only files can be added");
            if (!taken.insert(nameOf(extra)).second)
                return fail(ErrorKind::Refused, extra, "the export already has a file of that name");
            m_companions[nameOf(extra)] = extra;
        }
        for (const auto& [name, file] : m_companions) {
            CAIRN_TRY(expect(m_fs, m_change, file));
            // transformers loads a model in the dtype that its config states.
            const bool restates =
                name == "config.json" && !taken.contains(name) && m_request.dtype && m_facts.library == "transformers";
            for (const char* key : {"dtype", "torch_dtype"}) {
                if (restates && m_config.contains(key))
                    m_config[key] = nameOf(*m_request.dtype);
            }
            add(restates ? CopiedFile{name, {}, pythonJson(m_config) + '\n'} : CopiedFile{name, file},
                CAIRN_TRY(statTarget(m_fs, file)).size,
                "from " + nameOf(file.parent_path()) + (restates ? ", with the new dtype" : ""));
        }
        return {};
    }

    void add(CopiedFile file, std::uint64_t bytes, std::string what)
    {
        m_facts.files.push_back(file.name);
        m_plan.items.push_back({m_request.folder / file.name, bytes, {{Why::Other, std::move(what)}}});
        m_plan.writtenBytes += bytes;
        m_files.push_back(std::move(file));
    }

    const Origin& m_origin;
    const ExportRequest& m_request;
    const PlanContext& m_context;
    FileSystem& m_fs;
    Plan m_plan{Operation::Export};
    RunChange m_change;
    ExportFacts m_facts;
    std::map<std::string, Path> m_companions;
    Json m_config;
    std::vector<CopiedFile> m_files;
};

} // namespace

Result<Plan> planExport(const Origin& origin, const ExportRequest& request, const PlanContext& context)
{
    return Exporter(origin, request, context).plan(context.compute);
}

} // namespace cairn
